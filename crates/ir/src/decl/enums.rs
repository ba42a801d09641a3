//! Attributes that are one of a few keywords, or a set of them.

use crate::text::{Parser, Printer};
use crate::{Attr, Result};

/// The keywords of an enum attribute. [`enum_attr!`](crate::enum_attr) declares one; a set of flags is
/// declared with this directly.
pub struct EnumDef {
    cases: &'static [(&'static str, i64)],
    /// For a set of flags, what is printed between two of them.
    separator: Option<&'static str>,
}

impl EnumDef {
    /// One of `cases`.
    pub const fn one_of(cases: &'static [(&'static str, i64)]) -> Self {
        EnumDef { cases, separator: None }
    }

    /// Any set of `cases`, which are bit masks. List the empty set and groups before single flags.
    pub const fn set_of(cases: &'static [(&'static str, i64)], separator: &'static str) -> Self {
        EnumDef { cases, separator: Some(separator) }
    }

    /// Whether the next token is one of the keywords.
    pub fn starts(&self, p: &Parser) -> bool {
        p.peek() == b'"' || self.cases.iter().any(|(word, _)| p.peek_keyword() == Some(word))
    }

    /// Reads a keyword, or a list of flags.
    pub fn parse(&self, p: &mut Parser) -> Result<i64> {
        let mut bits = 0;
        loop {
            let loc = p.loc();
            let word = if p.peek() == b'"' { p.string()? } else { p.keyword()?.into() };
            let Some((_, value)) = self.cases.iter().find(|(case, _)| *case == word) else {
                let words: Vec<&str> = self.cases.iter().map(|&(word, _)| word).collect();
                return Err(crate::Diagnostic::error(
                    loc,
                    format!("expected one of [{}], got '{word}'", words.join(", ")),
                ));
            };
            bits |= value;
            if !self.separator.is_some_and(|separator| p.eat(separator.trim())) {
                return Ok(bits);
            }
        }
    }

    /// Writes the keyword, or the flags, for `value`.
    pub fn print(&self, value: i64, p: &mut Printer) {
        if let Some((word, _)) = self.cases.iter().find(|&&(_, case)| case == value) {
            return p.text(word);
        }
        let mut left = value;
        for &(word, bits) in self.cases {
            if bits != 0 && left & bits == bits {
                p.text(if left == value { "" } else { self.separator.unwrap_or_default() });
                p.text(word);
                left &= !bits;
            }
        }
    }

    /// Reads `<keyword>` as the parameters of a dialect attribute.
    pub fn parse_params(&self, p: &mut Parser) -> Result<Vec<Attr>> {
        p.expect("<")?;
        let value = self.parse(p)?;
        p.expect(">")?;
        Ok(vec![Attr::i64(value)])
    }

    /// Writes the parameters of a dialect attribute as `<keyword>`.
    pub fn print_params(&self, params: &[Attr], p: &mut Printer) {
        p.text("<");
        self.print(params.first().and_then(|value| value.as_int()).unwrap_or(0), p);
        p.text(">");
    }

    /// Writes the parameters of a dialect attribute as a space and a keyword.
    pub fn print_bare(&self, params: &[Attr], p: &mut Printer) {
        p.text(" ");
        self.print(params.first().and_then(|value| value.as_int()).unwrap_or(0), p);
    }

    /// The value in `attr`, if it is the dialect attribute called `name`.
    pub fn value_of(attr: Attr, name: &str) -> Option<i64> {
        attr.as_dialect().filter(|item| item.name.as_str() == name)?.params.first()?.as_int()
    }
}

/// Declares a Rust enum that is also a kind of attribute.
///
/// - `pub enum Predicate: i64 { Eq = "eq", .. }` is stored as an integer and spelled as a keyword.
/// - `pub enum Kind = "vector.kind" { Add = "add", .. }` is `#vector.kind<add>`, spelled `<add>`.
/// - `pub enum Order = bare "toy.order" { Up = "up", .. }` is `#toy<order up>`, spelled ` up` with the space.
/// - `pub struct FastMath = "arith.fastmath", "," { "none" = 0, "fast" = 127, .. }` is a set of flags.
///
/// Cases count from zero, unless one says `Ne = "ne" as 4`.
#[macro_export]
macro_rules! enum_attr {
    ($(#[$doc:meta])* pub enum $name:ident: $int:ident { $($case:ident = $word:literal $(as $value:literal)?),* $(,)? }) => {
        $crate::enum_attr!(@enum $(#[$doc])* $name { $($case = $word $(as $value)?),* });

        impl $crate::decl::AttrType for $name {
            type Value = Self;
            type Arg<'a> = Self;
            const SPEC: $crate::decl::AttrSpec =
                $crate::decl::AttrSpec::new(concat!("one of:", $(" ", $word),*), |attr| Self::get(attr).is_some()).spelled(
                    |p| Self::KEYWORDS.starts(p),
                    |p| Ok($crate::Attr::int(Self::KEYWORDS.parse(p)?, $crate::Type::$int())),
                    |attr, p| Self::KEYWORDS.print(attr.as_int().unwrap_or(0), p),
                );

            fn get(attr: $crate::Attr) -> Option<Self> {
                Self::from_number(attr.as_int().filter(|_| attr.ty() == Some($crate::Type::$int()))?)
            }

            fn make(value: Self) -> $crate::Attr {
                $crate::Attr::int(value as i64, $crate::Type::$int())
            }
        }
    };
    ($(#[$doc:meta])* pub enum $name:ident = bare $attr:literal { $($case:ident = $word:literal $(as $value:literal)?),* $(,)? }) => {
        $crate::enum_attr!(@enum $(#[$doc])* $name { $($case = $word $(as $value)?),* });

        $crate::inventory::submit! {
            $crate::DialectSyntax::attr(
                $attr,
                |p| Ok(vec![$crate::Attr::i64($name::KEYWORDS.parse(p)?)]),
                |params, p| $name::KEYWORDS.print_bare(params, p),
            )
            .bracketed()
        }

        impl $crate::decl::AttrType for $name {
            type Value = Self;
            type Arg<'a> = Self;
            const SPEC: $crate::decl::AttrSpec =
                $crate::decl::AttrSpec::new(concat!("#", $attr), |attr| Self::get(attr).is_some()).spelled(
                    |p| Self::KEYWORDS.starts(p) || p.peek() == b'#',
                    |p| match p.peek() {
                        b'#' => p.attr(),
                        _ => Ok($crate::Attr::dialect($attr, &[$crate::Attr::i64(Self::KEYWORDS.parse(p)?)])),
                    },
                    |attr, p| Self::KEYWORDS.print_bare(attr.as_dialect().map_or(&[], |item| item.params), p),
                );

            fn get(attr: $crate::Attr) -> Option<Self> {
                $crate::decl::EnumDef::value_of(attr, $attr).and_then(Self::from_number)
            }

            fn make(value: Self) -> $crate::Attr {
                $crate::Attr::dialect($attr, &[$crate::Attr::i64(value as i64)])
            }
        }
    };
    ($(#[$doc:meta])* pub enum $name:ident = $attr:literal { $($case:ident = $word:literal $(as $value:literal)?),* $(,)? }) => {
        $crate::enum_attr!(@enum $(#[$doc])* $name { $($case = $word $(as $value)?),* });
        $crate::enum_attr!(@dialect $name, $attr, Self::from_number, |value: Self| value as i64);
    };
    ($(#[$doc:meta])* pub struct $name:ident = $attr:literal, $separator:literal { $($word:literal = $bits:expr),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub i64);

        impl $name {
            /// The flags' keywords.
            pub const KEYWORDS: $crate::decl::EnumDef = $crate::decl::EnumDef::set_of(&[$(($word, $bits)),*], $separator);
        }

        $crate::enum_attr!(@dialect $name, $attr, |bits| Some(Self(bits)), |value: Self| value.0);
    };
    (@enum $(#[$doc:meta])* $name:ident { $($case:ident = $word:literal $(as $value:literal)?),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`.")] $case $(= $value)?,)*
        }

        impl $name {
            /// The cases' keywords.
            pub const KEYWORDS: $crate::decl::EnumDef = $crate::decl::EnumDef::one_of(&[$(($word, Self::$case as i64)),*]);

            /// The case that is stored as `number`.
            pub fn from_number(number: i64) -> Option<Self> {
                [$(Self::$case),*].into_iter().find(|&case| case as i64 == number)
            }

            /// This case's keyword.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$case => $word,)*
                }
            }
        }
    };
    (@dialect $name:ident, $attr:literal, $from:expr, $to:expr) => {
        $crate::inventory::submit! {
            $crate::DialectSyntax::attr(
                $attr,
                |p| $name::KEYWORDS.parse_params(p),
                |params, p| $name::KEYWORDS.print_params(params, p),
            )
        }

        impl $crate::decl::AttrType for $name {
            type Value = Self;
            type Arg<'a> = Self;
            const SPEC: $crate::decl::AttrSpec =
                $crate::decl::AttrSpec::new(concat!("#", $attr), |attr| Self::get(attr).is_some()).spelled(
                    |p| p.at("<") || p.peek() == b'#',
                    |p| if p.at("<") { Ok($crate::Attr::dialect($attr, &Self::KEYWORDS.parse_params(p)?)) } else { p.attr() },
                    |attr, p| Self::KEYWORDS.print_params(attr.as_dialect().map_or(&[], |item| item.params), p),
                );

            fn get(attr: $crate::Attr) -> Option<Self> {
                $crate::decl::EnumDef::value_of(attr, $attr).and_then($from)
            }

            fn make(value: Self) -> $crate::Attr {
                let number = $to;
                $crate::Attr::dialect($attr, &[$crate::Attr::i64(number(value))])
            }
        }
    };
}
