//! The attribute macros of hueless. Use them through that crate.
//!
//! They only wrap a function and never look inside it, so they need no parser and add no dependency.
#![forbid(unsafe_code)]

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

/// Runs `main`, sync or async, on the calling thread in a runtime of its own, and then shuts that down.
///
/// ```
/// use hueless::prelude::*;
///
/// #[hueless::main]
/// fn main() -> Result<(), hueless::JoinError> {
///     assert_eq!(hueless::go(|| 42).wait()?, 42);
///     Ok(())
/// }
/// ```
///
/// Each `name = value` is a call of that method on the runtime's builder.
///
/// ```
/// #[hueless::main(workers = 3, stack_size = 4 << 20)]
/// async fn main() {
///     assert_eq!(hueless::spawn(async { hueless::Handle::current().workers() }).await.unwrap(), 3);
/// }
/// ```
///
/// The function takes no parameters:
///
/// ```compile_fail
/// #[hueless::main]
/// fn serve(port: u16) {}
/// # fn main() {}
/// ```
///
/// # Panics
/// The function panics if the runtime cannot be built.
#[proc_macro_attribute]
pub fn main(settings: TokenStream, item: TokenStream) -> TokenStream {
    expand_main(settings, item.clone()).unwrap_or_else(|fault| fault.before(item))
}

/// Makes a test of a function, sync or async, with a virtual clock and a seeded order of tasks.
///
/// It fails with a dump on a deadlock, a leaked task or a panic that nobody joined. It may return what a
/// `#[test]` may, and takes `#[should_panic]` and `#[ignore]`. Each `name = value` is a call of that
/// method on `hueless::testing::Test`. With `simulate_network = true`, sockets follow the clock and the seed too.
///
/// ```test_harness
/// use hueless::time::{now, sleep};
/// use std::time::Duration;
///
/// #[hueless::test(seeds = 10)]
/// async fn an_hour_takes_no_time() -> Result<(), hueless::Cancelled> {
///     let start = now();
///     sleep(Duration::from_secs(3600)).await?;
///     assert_eq!(now() - start, Duration::from_secs(3600));
///     Ok(())
/// }
/// ```
#[proc_macro_attribute]
pub fn test(settings: TokenStream, item: TokenStream) -> TokenStream {
    expand_test(settings, item.clone()).unwrap_or_else(|fault| fault.before(item))
}

fn expand_main(settings: TokenStream, item: TokenStream) -> Result<TokenStream, Fault> {
    let function = Function::parse(item)?;
    let mut call: TokenStream =
        [function.name.clone(), parentheses(TokenStream::new())].into_iter().collect();
    if function.is_async {
        call = [code("::hueless::Wait::wait"), parentheses(call).into()].into_iter().collect();
    }
    let mut block = function.definition();
    block.extend([code("::hueless::Runtime::builder()"), builder_calls(settings, MAIN_SETTING)?]);
    block.extend(code(r#".build().unwrap_or_else(|error| ::core::panic!("hueless: {}", error)).run"#));
    block.extend([parentheses([code("||"), call].into_iter().collect())]);
    Ok(function
        .prefix
        .into_iter()
        .chain(function.signature)
        .chain([group(Delimiter::Brace, block)])
        .collect())
}

fn expand_test(settings: TokenStream, item: TokenStream) -> Result<TokenStream, Fault> {
    let function = Function::parse(item)?;
    if let Some(attribute) = function.prefix.iter().find(|token| is_test_attribute(token)) {
        return Err(Fault(attribute.span(), "remove this `#[test]`, since `#[hueless::test]` adds one"));
    }
    let mut block = function.definition();
    block.extend([code("::hueless::testing::Test::new()"), builder_calls(settings, TEST_SETTING)?]);
    block.extend(code(if function.is_async { ".check_async" } else { ".check" }));
    block.extend([parentheses(function.name.clone().into())]);
    block.extend(code(r#".unwrap_or_else(|failure| ::core::panic!("hueless: {}", failure))"#));
    let mut test = code("#[::core::prelude::v1::test]");
    test.extend(function.prefix);
    test.extend(code("fn"));
    test.extend([function.name, parentheses(TokenStream::new()), group(Delimiter::Brace, block)]);
    Ok(test)
}

struct Function {
    /// Attributes and visibility.
    prefix: Vec<TokenTree>,
    is_async: bool,
    /// From `fn` to the end of the return type.
    signature: Vec<TokenTree>,
    name: TokenTree,
    body: TokenTree,
}

impl Function {
    fn parse(item: TokenStream) -> Result<Self, Fault> {
        let not_a_function = || Fault(Span::call_site(), "this attribute goes on a function with a body");
        let mut prefix: Vec<TokenTree> = item.into_iter().collect();
        let body =
            prefix.pop().filter(|last| matches!(last, TokenTree::Group(_))).ok_or_else(not_a_function)?;
        let start = prefix.iter().position(|token| is_word(token, "fn")).ok_or_else(not_a_function)?;
        let signature = prefix.split_off(start);
        let is_async = prefix.pop_if(|last| is_word(last, "async")).is_some();
        match &signature[..] {
            [_, name, TokenTree::Group(parameters), ..] if parameters.stream().is_empty() => {
                Ok(Self { prefix, is_async, name: name.clone(), signature, body })
            }
            [_, _, other, ..] => Err(Fault(other.span(), "this function takes no parameters or generics")),
            _ => Err(not_a_function()),
        }
    }

    /// The function, to be kept whole inside one of the same name that runs it. So `return`, `?` and the
    /// compiler's messages are as they would be without the attribute.
    fn definition(&self) -> TokenStream {
        let mut definition = code(if self.is_async { "async" } else { "" });
        definition.extend(self.signature.iter().chain([&self.body]).cloned());
        definition
    }
}

const MAIN_SETTING: &str = "expected a setting such as `workers = 2`";
const TEST_SETTING: &str = "expected a setting such as `seeds = 100` or `allow_leaks = true`";

/// Turns `a = 1, b = 2` into `.a(1).b(2)`.
fn builder_calls(settings: TokenStream, complaint: &'static str) -> Result<TokenStream, Fault> {
    let tokens: Vec<TokenTree> = settings.into_iter().collect();
    let mut calls = TokenStream::new();
    for setting in tokens.split(|token| is_mark(token, ',')) {
        match setting {
            [] => {}
            [name @ TokenTree::Ident(_), equals, value @ ..] if is_mark(equals, '=') && !value.is_empty() => {
                calls.extend(code("."));
                calls.extend([name.clone(), parentheses(value.iter().cloned().collect())]);
            }
            [first, ..] => return Err(Fault(first.span(), complaint)),
        }
    }
    Ok(calls)
}

struct Fault(Span, &'static str);

impl Fault {
    /// The item stays, so that its users get no errors of their own.
    fn before(self, item: TokenStream) -> TokenStream {
        let message = group(Delimiter::Brace, TokenTree::from(Literal::string(self.1)).into());
        let at_fault = |mut token: TokenTree| {
            token.set_span(self.0);
            token
        };
        code("::core::compile_error!").into_iter().chain([message]).map(at_fault).chain(item).collect()
    }
}

fn code(source: &str) -> TokenStream {
    source.parse().expect("it is made of Rust's tokens")
}

fn group(delimiter: Delimiter, inside: TokenStream) -> TokenTree {
    Group::new(delimiter, inside).into()
}

fn parentheses(inside: TokenStream) -> TokenTree {
    group(Delimiter::Parenthesis, inside)
}

fn is_test_attribute(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(inside) if inside.stream().to_string() == "test")
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}
