//! The MLIR-compatible IR under tenbuf: storage, text, verifier, rewriter and op interfaces.
//!
//! It knows no dialect but `builtin`. Others declare their ops with [`op!`] and attach behaviour with
//! [`register_model!`]; linking a dialect's crate is all that registers it.
//!
//! ```
//! use tenbuf_ir::{Ir, ParseOptions, PrintOptions, Source};
//!
//! let source = Source::new("in.mlir", "%a = unrealized_conversion_cast to i32".into());
//! let ir = Ir::parse(&source, &ParseOptions::default())?;
//! ir.verify()?;
//! assert_eq!(ir.print(&PrintOptions::default()).to_string(), "module {\n  %0 = unrealized_conversion_cast to i32\n}\n");
//! # Ok::<(), tenbuf_ir::Diagnostic>(())
//! ```

mod affine;
#[doc(hidden)]
pub mod assembly;
mod attr;
mod budget;
pub mod bufferize;
mod builder;
pub mod builtin;
pub mod bytecode;
mod call_graph;
mod cfg;
pub mod decl;
mod diagnostic;
mod forest;
mod format;
mod ident;
pub mod interfaces;
mod intern;
pub mod limits;
pub mod pass;
pub mod registry;
pub mod rewrite;
mod source;
mod store;
mod symbols;
mod syntax;
pub mod text;
mod types;
mod verify;

pub use affine::{AffineExpr, AffineKind, AffineMap, AffineOp, IntegerSet};
pub use attr::{Attr, AttrKind, Dense, DialectItem, DialectSyntax, Dict, Location, WeightScope};
pub use budget::Budget;
pub use builder::{Builder, Draft};
pub use call_graph::{CallGraph, Cycle};
pub use cfg::Cfg;
pub use diagnostic::{Diagnostic, Result, Severity, closest};
#[doc(hidden)]
pub use forest::Forest;
pub use ident::Ident;
pub use interfaces::{Mixed, Window};
pub use limits::with_stack;
pub use registry::{OpKind, OpView};
pub use source::{Loc, Source};
pub use store::{Block, Definition, Id, InsertPoint, Ir, Mapping, Op, OpState, Region, Table, Use, Uses, Value, Walk};
pub use symbols::Symbols;
pub use syntax::{ParseOptions, ValueNames};
pub use text::PrintOptions;
pub use types::{DYNAMIC, DataLayout, FloatKind, Signedness, Type, TypeKind};
pub use verify::{AttrSite, DialectAttrVerifier};
pub use {hashbrown, inventory, once_cell, smallvec};
