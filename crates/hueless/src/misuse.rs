//! Programs that would be unsound if they compiled. More are beside `scope` and the locks' guards, and
//! `tests/scope/misuse.rs` says which types must not cross threads.

/// A result goes to another thread, though the closure holds nothing:
///
/// ```compile_fail,E0277
/// hueless::go(|| std::rc::Rc::new(()));
/// ```
///
/// ```compile_fail,E0277
/// hueless::blocking(|| std::rc::Rc::new(()));
/// ```
///
/// An eager start is not a promise to stay on this thread:
///
/// ```compile_fail,E0277
/// let local = std::rc::Rc::new(());
/// hueless::go_now(move || drop(local));
/// ```
///
/// What is made on a loop for another thread must be able to go there:
///
/// ```compile_fail,E0277
/// fn start(remote: hueless::event_loop::RemoteHandle) {
///     remote.spawn(|| async { std::rc::Rc::new(()) });
/// }
/// ```
struct Threads;

/// A loop can be leaked or outlive the caller, so its tasks cannot borrow:
///
/// ```compile_fail,E0521
/// fn start(handle: hueless::event_loop::LocalHandle, text: &str) {
///     handle.spawn(async move { text.len() });
/// }
/// ```
///
/// A scope cannot pass for a shorter one, whose children could borrow from the body:
///
/// ```compile_fail,E0597
/// hueless::scope(|s| {
///     let short_lived = 1;
///     let (shorter, borrowed): (&hueless::Scope<'_, '_>, _) = (s, &short_lived);
///     shorter.go(move || *borrowed);
/// });
/// ```
///
/// A guard cannot store what ends before its lock does:
///
/// ```compile_fail,E0597
/// let mutex = hueless::sync::Mutex::<&'static str>::new("");
/// let text = String::new();
/// let mut guard: hueless::sync::MutexGuard<'_, &str> = mutex.try_lock().unwrap();
/// *guard = &text;
/// ```
///
/// A task-local value is only lent:
///
/// ```compile_fail,E0521
/// hueless::task_local!(static NAME: String);
/// let mut escaped = None;
/// NAME.with(|name| escaped = Some(name));
/// ```
struct Lifetimes;
