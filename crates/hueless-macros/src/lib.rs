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
    expand(settings, item.clone()).unwrap_or_else(|fault| [fault.into_error(), item].into_iter().collect())
}

/// Keeps the function whole, inside one of the same name that runs it, so that `return`, `?` and the
/// compiler's messages are as they would be without the attribute.
fn expand(settings: TokenStream, item: TokenStream) -> Result<TokenStream, Fault> {
    let Function { prefix, is_async, signature, name, body } = Function::parse(item)?;
    let mut call: TokenStream =
        [name, group(Delimiter::Parenthesis, TokenStream::new())].into_iter().collect();
    let mut block = TokenStream::new();
    if is_async {
        block.extend(code("async"));
        call =
            [code("::hueless::Wait::wait"), group(Delimiter::Parenthesis, call).into()].into_iter().collect();
    }
    block.extend(signature.iter().cloned().chain([body]));
    block.extend([code("::hueless::Runtime::builder()"), builder_calls(settings)?]);
    block.extend(code(r#".build().unwrap_or_else(|error| ::core::panic!("hueless: {}", error)).run"#));
    block.extend([group(Delimiter::Parenthesis, [code("||"), call].into_iter().collect())]);
    Ok(prefix.into_iter().chain(signature).chain([group(Delimiter::Brace, block)]).collect())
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
            [_, _, other, ..] => Err(Fault(other.span(), "a main function takes no parameters or generics")),
            _ => Err(not_a_function()),
        }
    }
}

/// Turns `a = 1, b = 2` into `.a(1).b(2)`.
fn builder_calls(settings: TokenStream) -> Result<TokenStream, Fault> {
    let tokens: Vec<TokenTree> = settings.into_iter().collect();
    let mut calls = TokenStream::new();
    for setting in tokens.split(|token| is_mark(token, ',')) {
        match setting {
            [] => {}
            [name @ TokenTree::Ident(_), equals, value @ ..] if is_mark(equals, '=') && !value.is_empty() => {
                calls.extend(code("."));
                calls.extend([name.clone(), group(Delimiter::Parenthesis, value.iter().cloned().collect())]);
            }
            [first, ..] => return Err(Fault(first.span(), "expected a setting such as `workers = 2`")),
        }
    }
    Ok(calls)
}

struct Fault(Span, &'static str);

impl Fault {
    fn into_error(self) -> TokenStream {
        let message = group(Delimiter::Brace, TokenTree::from(Literal::string(self.1)).into());
        let at_fault = |mut token: TokenTree| {
            token.set_span(self.0);
            token
        };
        code("::core::compile_error!").into_iter().chain([message]).map(at_fault).collect()
    }
}

fn code(source: &str) -> TokenStream {
    source.parse().expect("it is made of Rust's tokens")
}

fn group(delimiter: Delimiter, inside: TokenStream) -> TokenTree {
    Group::new(delimiter, inside).into()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}
