//! The inspector, as its clients see it.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "inspect")]
mod addresses;
#[cfg(feature = "inspect")]
mod client;
#[cfg(feature = "inspect")]
mod limits;
#[cfg(feature = "inspect")]
mod pages;
#[cfg(feature = "inspect")]
mod profile;
#[cfg(feature = "inspect")]
mod socket_file;
#[cfg(feature = "inspect")]
mod variable;

#[cfg(not(feature = "inspect"))]
#[test]
fn a_build_without_the_feature_says_so_once_and_runs() {
    let two_runtimes = || assert_eq!([hueless::run(|| 1), hueless::run(|| 2)], [1, 2]);
    assert_eq!(support::alone(&[("HUELESS_INSPECT", "off")], two_runtimes), "");
    let errors = support::alone(&[("HUELESS_INSPECT", "localhost:0")], two_runtimes);
    assert_eq!(errors.matches("built without its feature `inspect`").count(), 1, "{errors}");
}
