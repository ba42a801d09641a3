//! How an op is declared. A dialect's `ops.rs` starts with `use tenbuf_ir::decl::*`; see [`op!`](crate::op).

mod attrs;
mod enums;
mod macros;
mod rules;

pub use attrs::*;
pub use enums::EnumDef;
#[doc(hidden)]
pub use macros::position;
use once_cell::sync::OnceCell;
pub use rules::TypeRule;
pub(crate) use rules::{FieldRef, infer_results, infer_types};

pub use crate::format::{Arguments, Directive, Slots};
use crate::registry::{DescribedModels, OpInfo};
pub use crate::syntax::{Argument, OpParser, OpPrinter, Operand, RegionStyle};
pub use crate::text::{Parser, Printer};
pub use crate::{
    Attr, Block, Builder, DYNAMIC, Diagnostic, Dict, Ir, Op, OpState, OpView, Region, Result, Symbols, Type, TypeKind,
    Value, ensure, enum_attr, op,
};

type VerifySymbols = fn(&Ir, Op, &Symbols) -> Result<()>;
type Infer = fn(&Ir, &OpState) -> Option<Vec<Type>>;

/// How many values, regions or successors a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Many,
}

/// A declared operand, result, region or successor.
#[derive(Clone, Copy)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) arity: Arity,
    pub(crate) rule: TypeRule,
}

impl Field {
    /// A field. `rule` means nothing for regions and successors.
    pub const fn new(name: &'static str, arity: Arity, rule: TypeRule) -> Self {
        Field { name, arity, rule }
    }
}

/// A declared attribute.
#[derive(Clone, Copy)]
pub struct AttrField {
    pub(crate) name: &'static str,
    pub(crate) spec: AttrSpec,
    pub(crate) required: bool,
    pub(crate) default: Option<&'static str>,
}

impl AttrField {
    /// An attribute that must be there.
    pub const fn required(name: &'static str, spec: AttrSpec) -> Self {
        AttrField { name, spec, required: true, default: None }
    }

    /// An attribute that may be left out. If it has a `default`, in MLIR syntax, that is then filled in.
    pub const fn optional(name: &'static str, spec: AttrSpec, default: Option<&'static str>) -> Self {
        AttrField { name, spec, required: false, default }
    }
}

/// A fact about every op of a kind. A string names one of the op's fields unless said otherwise.
///
/// An op with none of the effect traits, and no [`Effects`](crate::interfaces::Effects) model, may do anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trait {
    /// It has no effect on memory or the outside.
    Pure,
    /// It is pure, and valid for all operands: it cannot divide by zero or reach out of bounds. So it may run where the
    /// program would not have run it.
    Total,
    /// What it gives depends on the op around it, as the index of a loop nest does.
    DependsOnParent,
    /// It also has the effects of the ops inside it.
    RecursiveEffects,
    /// It reads those operands of the field that are memrefs.
    Reads(&'static str),
    /// It writes those operands of the field that are memrefs.
    Writes(&'static str),
    /// The result, if a memref, is new heap memory.
    Allocates(&'static str),
    /// The result is new stack memory.
    AllocatesOnStack(&'static str),
    /// It frees the operand.
    Frees(&'static str),
    /// It has an effect outside all buffers: it prints, or may abort.
    SideEffect,
    /// The first result is a view of the same allocation as this operand.
    ViewOf(&'static str),
    /// Each result is a view of the same allocation as the operand at its position.
    ViewsOfOperands,
    /// The address of the view that it makes is that of its source plus this operand, in bytes.
    ShiftsAddress(&'static str),
    /// Not all that then happens to its buffers is in sight: it turns them into addresses or into other types, makes
    /// promises about their addresses, or goes on using them after it has ended.
    HidesUses,
    /// Each tensor result starts as the matching tensor of this operand field.
    DestinationStyle(&'static str),
    /// It applies a scalar operation to each element of its vector or tensor operands.
    Elementwise,
    /// The order of its operands does not matter.
    Commutative,
    /// Its one result is its `value` attribute.
    Constant,
    /// It ends a block.
    Terminator,
    /// It is a terminator that hands all its operands to the parent op.
    ReturnLike,
    /// Its blocks need no terminator.
    NoTerminator,
    /// Each of its regions has at most one block.
    SingleBlock,
    /// Each region has at most one block, which ends in the op of this name. The custom form may leave it out.
    ImplicitTerminator(&'static str),
    /// In its regions a use may come before the definition.
    GraphRegion,
    /// Nothing inside it uses a value from outside.
    Isolated,
    /// It changes what the ops inside it compute, as a mask does, so they equal no op outside.
    Predicating,
    /// Stack allocations inside it end when control leaves it.
    AllocationScope,
    /// The `sym_name`s of its children are unique, and symbol references resolve among them.
    SymbolTable,
    /// It is a function: see [`Function`](crate::interfaces::Function).
    Function,
    /// It calls the function that its `callee` attribute names, with all its operands.
    Call,
    /// Its parent is an op of one of these names.
    Parent(&'static [&'static str]),
    /// Directly inside it, ops of this dialect are written without their prefix.
    DefaultDialect(&'static str),
    /// It has `operandSegmentSizes` although at most one operand field varies in size.
    Segments,
    /// Its variadic fields all have one size, so it has no `operandSegmentSizes` or `resultSegmentSizes`.
    SameVariadicSize,
    /// Its first result prints with this name.
    Named(&'static str),
}

impl Trait {
    pub(crate) const fn bit(self) -> u64 {
        1 << match self {
            Self::Pure => 0,
            Self::RecursiveEffects => 1,
            Self::Reads(_) => 2,
            Self::Writes(_) => 3,
            Self::Allocates(_) => 4,
            Self::AllocatesOnStack(_) => 5,
            Self::Frees(_) => 6,
            Self::SideEffect => 7,
            Self::ViewOf(_) => 8,
            Self::DestinationStyle(_) => 9,
            Self::Elementwise => 10,
            Self::Commutative => 11,
            Self::Constant => 12,
            Self::Terminator => 13,
            Self::ReturnLike => 14,
            Self::NoTerminator => 15,
            Self::SingleBlock => 16,
            Self::ImplicitTerminator(_) => 17,
            Self::GraphRegion => 18,
            Self::Isolated => 19,
            Self::AllocationScope => 20,
            Self::SymbolTable => 21,
            Self::Function => 22,
            Self::Call => 23,
            Self::Parent(_) => 24,
            Self::DefaultDialect(_) => 25,
            Self::Segments => 26,
            Self::SameVariadicSize => 27,
            Self::Named(_) => 28,
            Self::Predicating => 29,
            Self::ViewsOfOperands => 30,
            Self::ShiftsAddress(_) => 31,
            Self::HidesUses => 32,
            Self::Total => 33,
            Self::DependsOnParent => 34,
        }
    }

    /// This trait and those that follow from it.
    const fn implied_bits(self) -> u64 {
        self.bit()
            | match self {
                Self::ReturnLike => Self::Terminator.bit(),
                Self::Total => Self::Pure.bit(),
                Self::ImplicitTerminator(_) => Self::SingleBlock.bit(),
                _ => 0,
            }
    }
}

/// Reports, through the callback, the names with which an op's results and entry block arguments print.
pub type NameValues = fn(&Ir, Op, &mut dyn FnMut(Value, &str));

/// Names each group of results after its field, as MLIR does for an op that declares several.
pub fn name_by_fields(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    for (index, field) in op.kind(ir).def().results.iter().enumerate() {
        if let Some(&first) = op.results(ir)[op.result_group(ir, index)].first() {
            name(first, field.name);
        }
    }
}

/// Everything that is known of an op from its declaration.
pub struct OpDef {
    pub(crate) name: &'static str,
    pub(crate) registered: bool,
    pub(crate) operands: &'static [Field],
    pub(crate) results: &'static [Field],
    pub(crate) attrs: &'static [AttrField],
    pub(crate) regions: &'static [Field],
    pub(crate) successors: &'static [Field],
    pub(crate) traits: &'static [Trait],
    pub(crate) trait_bits: u64,
    pub(crate) directives: &'static [Directive],
    pub(crate) format: Option<&'static str>,
    pub(crate) parse: Option<fn(&mut OpParser, &mut OpState) -> Result<()>>,
    pub(crate) print: Option<fn(&mut OpPrinter, Op)>,
    pub(crate) verify: Option<fn(&Ir, Op) -> Result<()>>,
    pub(crate) verify_symbols: Option<VerifySymbols>,
    pub(crate) infer: Option<Infer>,
    pub(crate) names: Option<NameValues>,
    pub(crate) finish: Option<fn(&mut Ir, Op) -> Result<()>>,
    pub(crate) expand: Option<fn(&mut Ir, Op)>,
    pub(crate) description: Option<&'static dyn crate::registry::Description>,
    pub(crate) described_models: DescribedModels,
    pub(crate) info: OnceCell<&'static OpInfo>,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($ty:ty) $($wrap:ident)?;)*) => {$(
        $(#[$doc])*
        pub const fn $name(mut self, value: $ty) -> Self {
            self.$name = $($wrap)?(value);
            self
        }
    )*};
}

impl OpDef {
    /// An op with no parts.
    pub const fn new(name: &'static str) -> Self {
        OpDef {
            name,
            registered: true,
            operands: &[],
            results: &[],
            attrs: &[],
            regions: &[],
            successors: &[],
            traits: &[],
            trait_bits: 0,
            directives: &[],
            format: None,
            parse: None,
            print: None,
            verify: None,
            verify_symbols: None,
            infer: None,
            names: None,
            finish: None,
            expand: None,
            description: None,
            described_models: DescribedModels::NONE,
            info: OnceCell::new(),
        }
    }

    /// The op's traits.
    pub const fn traits(mut self, traits: &'static [Trait]) -> Self {
        self.traits = traits;
        let mut index = 0;
        while index < traits.len() {
            self.trait_bits |= traits[index].implied_bits();
            index += 1;
        }
        self
    }

    setters! {
        /// The operand fields.
        operands(&'static [Field]);
        /// The result fields.
        results(&'static [Field]);
        /// The inherent attributes.
        attrs(&'static [AttrField]);
        /// The regions. Only the last may be variadic.
        regions(&'static [Field]);
        /// The successors. Only the last may be variadic.
        successors(&'static [Field]);
        /// The custom form, in the language of MLIR's `assemblyFormat`.
        format(&'static str) Some;
        /// The `custom<..>` directives that the format uses, beyond the built-in `DynamicIndexList`.
        directives(&'static [Directive]);
        /// Reads the custom form, from after the op's name. It takes the place of the format.
        parse(fn(&mut OpParser, &mut OpState) -> Result<()>) Some;
        /// Writes the custom form, from after the op's name. It takes the place of the format.
        print(fn(&mut OpPrinter, Op)) Some;
        /// Checks what the fields cannot say. By then every op of the module has the fields that it
        /// declares, and the enclosing ops have passed their own `verify`.
        verify(fn(&Ir, Op) -> Result<()>) Some;
        /// Checks the op against the symbols that it names, after every op has passed `verify`.
        verify_symbols(fn(&Ir, Op, &Symbols) -> Result<()>) Some;
        /// The result types, where neither the format nor the type rules give them. The state is unverified.
        infer(fn(&Ir, &OpState) -> Option<Vec<Type>>) Some;
        /// Names results and entry block arguments for the printer.
        names(NameValues) Some;
        /// Brings an op that was just read, in either form and still unverified, into its stored form.
        finish(fn(&mut Ir, Op) -> Result<()>) Some;
        /// Adds what the stored form leaves out and the generic form shows, such as an implied region.
        expand(fn(&mut Ir, Op)) Some;
    }
}

/// The name that an op had in an earlier MLIR. Submit it with `inventory::submit!`.
pub struct OldName {
    pub(crate) old: &'static str,
    pub(crate) new: &'static str,
    pub(crate) readable: bool,
    pub(crate) parse: Option<fn(&mut OpParser, &mut OpState) -> Result<()>>,
}

inventory::collect!(OldName);

impl OldName {
    /// `old` is read as `new`.
    pub const fn read_as(old: &'static str, new: &'static str) -> Self {
        OldName { old, new, readable: true, parse: None }
    }

    /// `old` is refused with an error that names `new`.
    pub const fn refused(old: &'static str, new: &'static str) -> Self {
        OldName { old, new, readable: false, parse: None }
    }

    /// The old op had a custom form of its own.
    pub const fn with_parser(mut self, parse: fn(&mut OpParser, &mut OpState) -> Result<()>) -> Self {
        self.parse = Some(parse);
        self
    }
}
