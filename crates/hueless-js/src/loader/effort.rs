//! Refuses source that would take oxc too long, since a parse cannot be interrupted.
//!
//! Where syntax is ambiguous, oxc tries one reading and goes back if that fails: `a<b` may open type arguments,
//! and `(a` an arrow function. Guesses in a row cost the square of their number. A type that holds an expression
//! that holds such a guess doubles the cost at each level. This adds up how often each token may be read.

use super::tokens::{Tokens, ends_operand};
use crate::typescript::Refusal;

/// Far beyond what people or bundlers write.
const DEEPEST: usize = 1000;
/// Readings of a token that any file may cost, which is under a second's work, and what each token adds to that.
const FREE_READINGS: u64 = 1 << 23;
const READINGS_PER_TOKEN: u64 = 100;

/// What is known inside one pair of brackets.
#[derive(Clone, Copy)]
struct Level {
    closer: u8,
    /// How often the guesses at outer types read all of this.
    times: u64,
    /// Guesses at a type that were open at the bracket, and have not yet gone into `times`.
    outer_guesses: u64,
    /// `<` that may still be type arguments.
    angles: u64,
    /// `infer A extends`, whose constraint is read again if a `?` follows.
    constraints: u32,
    /// oxc remembers a wrong guess at an arrow function, so these only add up.
    outer_arrows: u64,
    arrows: u64,
    has_extends: bool,
    /// After a parameter's `=`.
    is_in_initializer: bool,
    /// After `? (`, which may be the head of an arrow function with a return type.
    may_be_arrow: bool,
}

impl Level {
    const TOP: Self = Self {
        closer: 0,
        times: 1,
        outer_guesses: 0,
        angles: 0,
        constraints: 0,
        outer_arrows: 0,
        arrows: 0,
        has_extends: false,
        is_in_initializer: false,
        may_be_arrow: false,
    };

    /// The factor and the number of open guesses here. In an expression, those around it multiply.
    fn guesses(&self, enters_expression: bool) -> (u64, u64) {
        let times = self.times.saturating_mul(2u64.saturating_pow(self.constraints));
        match (enters_expression, self.is_in_initializer) {
            (true, _) => (times.saturating_mul(1 + self.outer_guesses + self.angles), 0),
            (_, true) => (times.saturating_mul(1 + self.outer_guesses), self.angles),
            _ => (times, self.outer_guesses + self.angles),
        }
    }

    fn readings(&self) -> u64 {
        let (times, open) = self.guesses(false);
        times.saturating_mul(1 + open + self.outer_arrows + self.arrows)
    }

    fn inner(&self, opener: u8, previous: &[u8]) -> Self {
        let starts_type = matches!(previous, b":" | b"|" | b"&" | b"<" | b"=>" | b"?" | b"extends");
        let is_computed_key = opener == b'[' && self.closer == b'}' && !starts_type;
        let (times, outer_guesses) = self.guesses(is_computed_key || previous == b"import");
        let is_group = opener == b'(' && (!ends_operand(previous) || previous == b"async");
        let outer_arrows = self.outer_arrows + self.arrows + u64::from(is_group);
        let closer = if opener == b'(' { b')' } else { opener + 2 };
        Self { closer, times, outer_guesses, outer_arrows, ..Self::TOP }
    }

    /// Follows a token that is not a bracket.
    fn advance(&mut self, token: &[u8], [before, previous]: [&[u8]; 2]) {
        match token {
            b"<" => self.angles += 1,
            b">" => self.angles = self.angles.saturating_sub(1),
            b"extends" => {
                self.has_extends = true;
                self.constraints += u32::from(before == b"infer");
            }
            b"=>" => self.arrows += u64::from(std::mem::take(&mut self.may_be_arrow)),
            b"?" if self.has_extends => self.constraints = self.constraints.saturating_sub(1),
            b"," => (self.constraints, self.arrows) = (0, 0),
            b"=" | b"@" => (self.angles, self.is_in_initializer) = (0, true),
            b";" | b"const" | b"let" | b"var" | b"export" if previous != b"." && previous != b"<" => {
                (self.angles, self.constraints, self.arrows) = (0, 0, 0);
                (self.has_extends, self.is_in_initializer) = (false, false);
            }
            // No type has these.
            b"?" | b"&&" | b"||" | b"??" | b"==" | b"!=" | b"<=" | b"+" | b"*" | b"/" | b"%" | b"^" => {
                self.angles = 0
            }
            _ => {}
        }
    }
}

pub(super) fn check(text: &str, has_types: bool) -> Result<(), Refusal> {
    let (mut level, mut outer) = (Level::TOP, Vec::new());
    let (mut left, mut recent) = (FREE_READINGS, [&b";"[..]; 2]);
    for (offset, token) in Tokens::new(text) {
        match *token {
            [b'(' | b'[' | b'{'] if outer.len() == DEEPEST => {
                return Err(Refusal {
                    message: format!("brackets are nested more than {DEEPEST} deep"),
                    offset,
                });
            }
            [opener @ (b'(' | b'[' | b'{')] => {
                level.may_be_arrow |= has_types && opener == b'(' && recent[1] == b"?";
                outer.push(level);
                level = level.inner(opener, recent[1]);
                // A type that starts with `({` or `([` is first read as a function's parameters.
                if has_types && opener != b'(' && recent[1] == b"(" && !ends_operand(recent[0]) {
                    level.outer_guesses += 1;
                }
            }
            [closer] if closer == level.closer => level = outer.pop().unwrap_or(Level::TOP),
            _ if has_types => level.advance(token, recent),
            _ => {}
        }
        recent = [recent[1], token];
        left = (left + READINGS_PER_TOKEN).checked_sub(level.readings()).ok_or_else(|| Refusal {
            message: "this nests too much ambiguous syntax to be parsed in good time: name some of its parts"
                .into(),
            offset,
        })?;
    }
    Ok(())
}
