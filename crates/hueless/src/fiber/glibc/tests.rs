#[test]
fn the_self_test_passes() {
    assert_eq!(super::check(), Ok(()));
    assert!(super::self_test::layout_if_proven().is_some());
}
