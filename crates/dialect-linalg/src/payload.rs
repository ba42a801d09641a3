//! The scalar computation that a named op implies.
//!
//! It is first planned from the element types alone. The verifier stops there; [`add_body`] goes on to build it.

use tenbuf_ir::decl::*;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{InsertPoint, Loc, registry};

use crate::nest::{Loops, Nest};
use crate::structured::element;
use crate::{ElementwiseKind as Kind, Fill, Structured, TypeFn};

/// Where upstream keeps the indexing maps of some named ops. Only the generic form shows it.
const MEMOIZED_MAPS: &str = "linalg.memoized_indexing_maps";

/// What an op computes from the elements `a`, `b`, .. of its inputs and `out` of its output. Except in
/// `Apply`, inputs are first converted to the type of `out`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Payload {
    /// What its region says.
    Region,
    /// `a`.
    Convert,
    /// `a`, which must have the type of `out` already.
    Forward,
    /// The function of the inputs.
    Apply(Kind),
    /// The function of the inputs that the `kind` attribute names.
    ApplyKind,
    /// `out + a * b`.
    MultiplyAdd,
    /// `out + (a - c) * (b - d)`.
    Quantized,
    /// The function of `out` and `a`. The second input gives only the window's shape.
    Pool(Kind),
    /// A pseudo-random number between `a` and `b`, from the seed `c` and the indices.
    Random,
}

impl Payload {
    /// Whether it uses the operand at `position`.
    pub(crate) fn reads(self, position: usize, is_output: bool) -> bool {
        match self {
            Self::Region | Self::MultiplyAdd | Self::Quantized => true,
            Self::Pool(_) => position != 1,
            Self::Convert | Self::Forward | Self::Apply(_) | Self::ApplyKind | Self::Random => !is_output,
        }
    }

    /// How many inputs it takes.
    fn arity(self) -> usize {
        match self {
            Self::Apply(kind) => kind.arity(),
            Self::MultiplyAdd | Self::Pool(_) => 2,
            Self::Random => 3,
            Self::Quantized => 4,
            Self::Region | Self::Convert | Self::Forward | Self::ApplyKind => 1,
        }
    }
}

/// An argument of the payload or, counting on, the result of a step.
type Scalar = usize;

/// One op of the payload.
struct Step {
    name: &'static str,
    operands: SmallVec<[Scalar; 3]>,
    attr: Option<(&'static str, Attr)>,
}

/// A payload whose ops all exist for their types.
struct Plan {
    /// The type of each [`Scalar`].
    types: SmallVec<[Type; 8]>,
    steps: SmallVec<[Step; 4]>,
}

type Planned<T = Scalar> = std::result::Result<T, String>;

impl Plan {
    /// The plan for `view`, and what it yields.
    fn of(ir: &Ir, view: Structured) -> Planned<(Plan, Scalar)> {
        let op = view.op();
        let payload = match (view.meaning.payload, op.attr(ir, "kind").and_then(Kind::get)) {
            (Payload::ApplyKind, Some(kind)) => Payload::Apply(kind),
            (payload, _) => payload,
        };
        let (out, inputs, outputs) = (payload.arity(), view.inputs(ir).len(), view.outputs(ir).len());
        if (inputs, outputs) != (out, 1) {
            return Err(format!("expects {out} inputs and 1 output, but got {inputs} and {outputs}"));
        }
        let mut plan = Plan { types: op.operand_types(ir).map(element).collect(), steps: SmallVec::new() };
        let cast = op.attr(ir, "cast").filter(|_| op.kind(ir).is_inherent("cast")).and_then(TypeFn::get);
        let (ty, unsigned) = (plan.types[out], cast == Some(TypeFn::CastUnsigned));
        let result = match payload {
            Payload::Region | Payload::ApplyKind | Payload::Forward => 0,
            Payload::Convert => plan.convert(0, ty, unsigned)?,
            Payload::Apply(kind) => plan.apply(kind, &[0, 1, 2][..out])?,
            Payload::MultiplyAdd | Payload::Quantized => {
                let mut factors = [0, 1];
                for (input, factor) in factors.iter_mut().enumerate() {
                    *factor = plan.convert(input, ty, unsigned)?;
                    if payload == Payload::Quantized {
                        let zero_point = plan.convert(input + 2, ty, unsigned)?;
                        *factor = plan.apply(Kind::Sub, &[*factor, zero_point])?;
                    }
                }
                let product = plan.apply(Kind::Mul, &factors)?;
                plan.apply(Kind::Add, &[out, product])?
            }
            Payload::Pool(kind) => {
                let input = plan.convert(0, ty, matches!(kind, Kind::MaxUnsigned | Kind::MinUnsigned))?;
                plan.apply(kind, &[out, input])?
            }
            Payload::Random => plan.random(ty)?,
        };
        match plan.types[result] {
            found if found == ty => Ok((plan, result)),
            found => Err(format!("computes '{found}', which doesn't match the element type of its output ('{ty}')")),
        }
    }

    /// Builds the steps on `values`, one for each argument, and returns what `result` became.
    fn build(&self, b: &mut Builder, mut values: Vec<Value>, result: Scalar) -> Value {
        for (step, &ty) in self.steps.iter().zip(&self.types[values.len()..]) {
            let mut state = OpState::new(registry::find(step.name).expect("the payload's dialects are linked"), b.loc);
            state.operands.extend(step.operands.iter().map(|&operand| values[operand]));
            state.results.push(ty);
            if let Some((name, value)) = step.attr {
                state.set_attr(name, value);
            }
            values.push(b.insert(state).result(b, 0));
        }
        values[result]
    }

    fn push(&mut self, name: &'static str, operands: &[Scalar], ty: Type) -> Scalar {
        self.steps.push(Step { name, operands: operands.into(), attr: None });
        self.types.push(ty);
        self.types.len() - 1
    }

    fn leaf(&mut self, name: &'static str, attr: (&'static str, Attr), ty: Type) -> Scalar {
        self.steps.push(Step { name, operands: SmallVec::new(), attr: Some(attr) });
        self.types.push(ty);
        self.types.len() - 1
    }

    fn float(&mut self, value: f64, ty: Type) -> Scalar {
        self.leaf("arith.constant", ("value", Attr::float(value, ty)), ty)
    }

    fn integer(&mut self, value: i64, ty: Type) -> Planned {
        let wide = self.leaf("arith.constant", ("value", Attr::i64(value)), Type::i64());
        self.convert(wide, ty, false)
    }

    fn convert(&mut self, value: Scalar, to: Type, unsigned: bool) -> Planned {
        let from = self.types[value];
        if from == to {
            return Ok(value);
        }
        let by_sign = |signed, otherwise| if unsigned { otherwise } else { signed };
        let (grows, shrinks) = (from.bit_width() < to.bit_width(), from.bit_width() > to.bit_width());
        let name = match (Class::of(from), Class::of(to)) {
            (Class::Integer, Class::Integer) if grows => by_sign("arith.extsi", "arith.extui"),
            (Class::Integer, Class::Integer) => "arith.trunci",
            (Class::Index, Class::Integer) => "arith.index_cast",
            (Class::Float, Class::Integer) => by_sign("arith.fptosi", "arith.fptoui"),
            (Class::Integer, Class::Float) => by_sign("arith.sitofp", "arith.uitofp"),
            (Class::Float, Class::Float) if grows => "arith.extf",
            (Class::Float, Class::Float) if shrinks => "arith.truncf",
            (Class::Complex(from), Class::Complex(part)) => {
                let [re, im] = ["complex.re", "complex.im"].map(|name| self.push(name, &[value], from));
                let parts = [self.convert(re, part, unsigned)?, self.convert(im, part, unsigned)?];
                return Ok(self.push("complex.create", &parts, to));
            }
            (Class::Integer | Class::Float, Class::Complex(part)) => {
                let parts = [self.convert(value, part, unsigned)?, self.float(0.0, part)];
                return Ok(self.push("complex.create", &parts, to));
            }
            _ => return Err(format!("could not cast operand of type '{from}' to '{to}'")),
        };
        Ok(self.push(name, &[value], to))
    }

    fn apply(&mut self, kind: Kind, arguments: &[Scalar]) -> Planned {
        let (last, conditions) = (arguments[arguments.len() - 1], usize::from(kind == Kind::Select));
        let ty = self.types[last];
        let wanted = |position| if position < conditions { Type::i1() } else { ty };
        let agree = arguments.iter().enumerate().all(|(position, &it)| self.types[it] == wanted(position));
        let Some(name) = op_name(kind, ty).filter(|_| agree) else {
            let types: Vec<String> = arguments.iter().map(|&it| format!("'{}'", self.types[it])).collect();
            return Err(format!("cannot apply {} to elements of type {}", kind.keyword(), types.join(", ")));
        };
        Ok(match kind {
            Kind::Square => self.push(name, &[last, last], ty),
            Kind::Reciprocal => {
                let one = self.float(1.0, ty);
                self.push(name, &[one, last], ty)
            }
            _ => self.push(name, arguments, ty),
        })
    }

    /// A linear congruential step for each index, scaled to the range.
    fn random(&mut self, ty: Type) -> Planned {
        let (min, max, mut state) = (0, 1, 2);
        let offset = self.integer(i32::MAX.into(), Type::f64())?;
        let mut indices = [0; 2];
        for dim in [1, 0] {
            let index = self.leaf("linalg.index", ("dim", Attr::i64(dim as i64)), Type::index());
            indices[dim] = self.convert(index, Type::i32(), false)?;
        }
        for index in indices {
            state = self.apply(Kind::Add, &[index, state])?;
            for (kind, number) in [(Kind::Mul, 1_103_515_245), (Kind::Add, 12_345)] {
                let number = self.integer(number, Type::i32())?;
                state = self.apply(kind, &[state, number])?;
            }
        }
        let state = self.convert(state, Type::f64(), false)?;
        let unsigned = self.apply(Kind::Add, &[offset, state])?;
        let range = [self.apply(Kind::Sub, &[max, min])?, self.float(2.328_306_4e-10, Type::f64())];
        let scale = self.apply(Kind::Mul, &range)?;
        let scaled = self.apply(Kind::Mul, &[unsigned, scale])?;
        let result = self.apply(Kind::Add, &[scaled, min])?;
        self.convert(result, ty, false)
    }
}

/// The kinds of element that have arithmetic of their own.
#[derive(Clone, Copy)]
enum Class {
    Integer,
    Index,
    Float,
    Complex(Type),
    Other,
}

impl Class {
    fn of(ty: Type) -> Class {
        match *ty.kind() {
            TypeKind::Complex(part) if part.is_float() => Class::Complex(part),
            _ if ty.is_float() => Class::Float,
            _ if ty.is_index() => Class::Index,
            _ if ty.is_signless() => Class::Integer,
            _ => Class::Other,
        }
    }
}

/// The op that computes `kind` on elements of type `ty`.
fn op_name(kind: Kind, ty: Type) -> Option<&'static str> {
    let is_bool = ty == Type::i1();
    Some(match (Class::of(ty), kind) {
        (_, Kind::Select) => "arith.select",
        (Class::Float, Kind::Exp) => "math.exp",
        (Class::Float, Kind::Log) => "math.log",
        (Class::Float, Kind::Abs) => "math.absf",
        (Class::Float, Kind::Ceil) => "math.ceil",
        (Class::Float, Kind::Floor) => "math.floor",
        (Class::Float, Kind::Round) => "math.round",
        (Class::Float, Kind::Sqrt) => "math.sqrt",
        (Class::Float, Kind::Rsqrt) => "math.rsqrt",
        (Class::Float, Kind::Tanh) => "math.tanh",
        (Class::Float, Kind::Erf) => "math.erf",
        (Class::Float, Kind::PowF) => "math.powf",
        (Class::Float, Kind::NegF) => "arith.negf",
        (Class::Float, Kind::Add) => "arith.addf",
        (Class::Float, Kind::Sub) => "arith.subf",
        (Class::Float, Kind::Mul | Kind::Square) => "arith.mulf",
        (Class::Float, Kind::Div | Kind::Reciprocal) => "arith.divf",
        (Class::Float, Kind::MaxSigned | Kind::MaxUnsigned) => "arith.maximumf",
        (Class::Float, Kind::MinSigned | Kind::MinUnsigned) => "arith.minimumf",
        (Class::Integer, Kind::Add) if is_bool => "arith.ori",
        (Class::Integer, Kind::Mul) if is_bool => "arith.andi",
        (Class::Integer, Kind::Add) => "arith.addi",
        (Class::Integer, Kind::Mul) => "arith.muli",
        (Class::Integer, Kind::Sub) if !is_bool => "arith.subi",
        (Class::Integer, Kind::Div) if !is_bool => "arith.divsi",
        (Class::Integer, Kind::DivUnsigned) if !is_bool => "arith.divui",
        (Class::Integer, Kind::MaxSigned) => "arith.maxsi",
        (Class::Integer, Kind::MinSigned) => "arith.minsi",
        (Class::Integer, Kind::MaxUnsigned) => "arith.maxui",
        (Class::Integer, Kind::MinUnsigned) => "arith.minui",
        (Class::Complex(_), Kind::Add) => "complex.add",
        (Class::Complex(_), Kind::Sub) => "complex.sub",
        (Class::Complex(_), Kind::Mul) => "complex.mul",
        (Class::Complex(_), Kind::Div) => "complex.div",
        _ => return None,
    })
}

/// Checks that a named op has the operands for its payload.
pub(crate) fn verify(ir: &Ir, view: Structured) -> Result<()> {
    Plan::of(ir, view).map(drop).map_err(|message| view.op().error(ir, message))
}

/// Gives a verified named op its region, unless it has one. The ops in it have the location of `op`.
pub(crate) fn add_body(ir: &mut Ir, op: Op) {
    build_body(ir, op, op.loc(ir), |_, _| Loc::UNKNOWN);
}

/// As [`add_body`], for the generic form. MLIR gives no locations to the body of an op that computes.
pub(crate) fn expand(ir: &mut Ir, op: Op) {
    build_body(ir, op, Loc::UNKNOWN, |_, _| Loc::UNKNOWN);
}

/// The same for an op that only moves elements, each of which has the location of its operand.
pub(crate) fn expand_move(ir: &mut Ir, op: Op) {
    // MLIR's parser builds the body before it has read the op's `loc(..)`.
    let in_text = op.loc(ir).offset().filter(|_| ir.source().bytecode().is_none());
    build_body(ir, op, in_text.map_or(op.loc(ir), Loc::at), |ir, operand| operand.loc(ir));
}

fn build_body(ir: &mut Ir, op: Op, loc: Loc, loc_of_element: fn(&Ir, Value) -> Loc) {
    if !op.regions(ir).is_empty() {
        return;
    }
    let view = Structured::known(ir, op);
    let (plan, result) = Plan::of(ir, view).expect("a verified op has a payload");
    let region = ir.new_region();
    let block = ir.add_block(region, &[]);
    for (operand, &ty) in op.operands(ir).to_vec().into_iter().zip(&plan.types) {
        ir.add_argument(block, ty, loc_of_element(ir, operand));
    }
    ir.set_regions(op, &[region]);
    let arguments = block.arguments(ir).to_vec();
    let b = &mut Builder::new(ir, InsertPoint::End(block), loc);
    let result = plan.build(b, arguments, result);
    crate::yield_values(b, &[result]);
    if matches!(view.meaning.loops, Loops::Einsum(_)) && !op.kind(ir).is_inherent("indexing_maps") {
        let maps = AffineMapArrayAttr::make(view.indexing_maps(ir));
        ir.set_attr(op, MEMOIZED_MAPS, maps);
    }
}

/// Up to LLVM 21, `linalg.fill` converted its value. Now that takes ops of its own.
fn convert_fill_value(ir: &mut Ir, op: Op) -> Result<()> {
    let &[value, output] = op.operands(ir) else { return Ok(()) };
    let (from, to) = (value.ty(ir), element(output.ty(ir)));
    if from != to {
        let mut plan = Plan { types: [from][..].into(), steps: SmallVec::new() };
        let result = plan.convert(0, to, false).map_err(|message| op.error(ir, message))?;
        let converted = plan.build(&mut Builder::before(ir, op), vec![value], result);
        ir.set_operand(op.slot(ir, 0), converted);
    }
    Ok(())
}

/// Brings a named op that was just read into its stored form, which undoes [`expand`].
pub(crate) fn finish(ir: &mut Ir, op: Op) -> Result<()> {
    let first_operand = op.operands(ir).first().copied();
    if op.is::<Fill>(ir) {
        convert_fill_value(ir, op)?;
    }
    if !op.regions(ir).is_empty() {
        let blocks: Vec<Block> = op.regions(ir).iter().flat_map(|region| region.blocks(ir)).collect();
        ensure!(ir, op, blocks.len() <= 1, "expects region #0 to have 0 or 1 blocks");
        // The op is checked without its region, so the body waits in another.
        let aside = ir.new_region();
        let anchor = ir.add_block(aside, &[]);
        blocks.iter().for_each(|&block| ir.move_block_after(block, anchor));
        ir.set_regions(op, &[]);
        for block in blocks {
            // The body of a fill that converted its value has that conversion.
            if op.operands(ir).first().copied() == first_operand {
                crate::given_body::check(ir, op, block)?;
            }
            ir.erase_block(block);
        }
    }
    if let Some(memoized) = op.attr(ir, MEMOIZED_MAPS) {
        // Upstream would compute by these maps. An op that has no nest is left for the verifier to refuse.
        if let Ok(nest) = Nest::of(ir, Structured::known(ir, op)) {
            let implied = AffineMapArrayAttr::make(&nest.maps);
            ensure!(
                ir,
                op,
                memoized == implied,
                "'{MEMOIZED_MAPS}' differs from the maps that the op implies, {implied}"
            );
        }
        ir.remove_attr(op, MEMOIZED_MAPS);
    }
    Ok(())
}
