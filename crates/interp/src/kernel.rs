//! Scalar code over many elements: elementwise ops, and the payloads of loop nests.
//!
//! **Cost:** a payload is flattened once per execution of its op, into calls of [`ScalarFn`]s on registers.

use tenbuf_ir::decl::Trait;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::smallvec::SmallVec;
use tenbuf_ir::{Block, Op, Value};

use crate::{Data, Datum, Fault, FaultKind, Machine, Result, Scalar, ScalarFn, Tensor};

/// The most operands of an op that a kernel calls directly.
const ARITY: usize = 3;

enum Instruction<'p> {
    Apply {
        op: Op,
        function: &'p ScalarFn,
        operands: [usize; ARITY],
        result: usize,
    },
    /// Any other op goes through the machine's slots.
    Execute {
        op: Op,
        operands: Vec<(Value, usize)>,
        results: Vec<(Value, usize)>,
    },
}

/// A block that is to run once for each of many elements.
pub struct Kernel<'p> {
    block: Block,
    inputs: Vec<Value>,
    /// The inputs, then every other value of the block, and the numbers that it uses from outside.
    registers: Vec<Scalar>,
    /// None if the block must be interpreted op by op.
    code: Option<Vec<Instruction<'p>>>,
    yielded: SmallVec<[usize; 2]>,
}

impl<'p> Kernel<'p> {
    /// The kernel whose inputs are the arguments of `block` and then `given`, the results of ops in it that do nothing.
    pub fn new(m: &mut Machine<'p>, block: Block, given: &[Value]) -> Result<Self> {
        let ir = m.ir;
        let inputs = [block.arguments(ir), given].concat();
        let registers = vec![Scalar::Undefined(m.op); inputs.len()];
        let mut kernel = Kernel { block, inputs, registers, code: None, yielded: SmallVec::new() };
        let is_flat = |op: Op| op.regions(ir).is_empty() && !op.result_types(ir).any(|ty| ty.is_shaped());
        let end = block.terminator(ir);
        if block.ops(ir).all(is_flat) && !block.argument_types(ir).chain(end.operand_types(ir)).any(|ty| ty.is_shaped())
        {
            m.program.entered.borrow_mut()[block] = true;
            kernel.flatten(m)?;
        } else {
            kernel.yielded = (kernel.inputs.len()..).take(end.operands(ir).len()).collect();
            kernel.registers.resize(kernel.inputs.len() + kernel.yielded.len(), Scalar::Undefined(m.op));
        }
        Ok(kernel)
    }

    fn flatten(&mut self, m: &mut Machine<'p>) -> Result {
        let (ir, end) = (m.ir, self.block.terminator(m.ir));
        let mut places: HashMap<Value, usize> = self.inputs.iter().copied().zip(0..).collect();
        let mut code = Vec::new();
        for op in self.block.ops(ir) {
            if op.results(ir).first().is_some_and(|result| places.contains_key(result)) {
                continue;
            }
            if op.has(ir, Trait::Constant) {
                m.execute(op)?;
                continue;
            }
            let functions = &m.program.steps[op].functions;
            let is_direct = op == end || (!functions.is_empty() && op.operands(ir).len() <= ARITY);
            if is_direct {
                for &operand in op.operands(ir) {
                    if !places.contains_key(&operand) {
                        places.insert(operand, self.registers.len());
                        self.registers.push(m.element(operand)?);
                    }
                }
            }
            let results: Vec<_> = op.results(ir).iter().copied().zip(self.registers.len()..).collect();
            self.registers.extend(results.iter().map(|_| Scalar::Undefined(op)));
            places.extend(results.iter().copied());
            let held = op.operands(ir).iter().filter_map(|&operand| Some((operand, *places.get(&operand)?)));
            if op == end {
                self.yielded = held.map(|(_, register)| register).collect();
            } else if is_direct {
                let mut operands = [0; ARITY];
                operands.iter_mut().zip(held).for_each(|(operand, (_, register))| *operand = register);
                let apply = |(function, &(_, result))| Instruction::Apply { op, function, operands, result };
                code.extend(functions.iter().zip(&results).map(apply));
            } else {
                code.push(Instruction::Execute { op, operands: held.collect(), results });
            }
        }
        self.code = Some(code);
        Ok(())
    }

    /// The steps that each [`Kernel::run`] costs, and that the caller should [spend](Machine::spend).
    pub fn cost(&self) -> u64 {
        1 + self.code.as_ref().map_or(0, |code| code.len() as u64 / 4)
    }

    /// The inputs of the next run. Each keeps its value until it is set again.
    #[inline]
    pub fn inputs(&mut self) -> &mut [Scalar] {
        &mut self.registers[..self.inputs.len()]
    }

    /// The operand at `position` of the block's terminator, as of the last run.
    #[inline]
    pub fn output(&self, position: usize) -> Scalar {
        self.registers[self.yielded[position]]
    }

    /// Runs the block once.
    #[inline]
    pub fn run(&mut self, m: &mut Machine<'p>) -> Result {
        let Some(code) = &self.code else { return self.interpret(m) };
        let registers = &mut self.registers[..];
        for instruction in code {
            match instruction {
                &Instruction::Apply { op, function, operands: [a, b, c], result } => {
                    registers[result] = function(&[registers[a], registers[b], registers[c]])
                        .map_err(|cause| Fault::new(FaultKind::Invalid, op.error(m.ir, cause)))?;
                }
                Instruction::Execute { op, operands, results } => {
                    for &(value, register) in operands {
                        let datum = m.to_datum(registers[register], value.ty(m.ir))?;
                        m.set(value, datum);
                    }
                    m.execute(*op)?;
                    for &(value, register) in results {
                        registers[register] = m.element(value)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn interpret(&mut self, m: &mut Machine<'p>) -> Result {
        let mut arguments = Data::new();
        for (&input, &element) in self.inputs.iter().zip(&self.registers) {
            let datum = m.to_datum(element, input.ty(m.ir))?;
            if input.is_argument(m.ir) { arguments.push(datum) } else { m.set(input, datum) }
        }
        let region = self.block.region(m.ir).expect("the block is inside an op");
        for (datum, &register) in m.run_region(region, arguments)?.into_iter().zip(&self.yielded) {
            self.registers[register] = m.to_element(datum);
        }
        Ok(())
    }
}

impl Machine<'_> {
    /// Applies the [scalar functions](crate::Eval::scalar) of `op` to each element of its operands. An operand that is
    /// a number counts for every element.
    pub fn apply_elementwise(&mut self, op: Op) -> Result {
        let (ir, functions) = (self.ir, &self.program.steps[op].functions);
        if functions.is_empty() {
            return Err(self.no_semantics());
        }
        let mut elements: SmallVec<[Scalar; ARITY]> = SmallVec::new();
        let mut tensors: Vec<(usize, Tensor)> = Vec::new();
        for &operand in op.operands(ir) {
            match self.get(operand)? {
                Datum::Scalar(scalar) => elements.push(*scalar),
                _ => {
                    tensors.push((elements.len(), self.tensor(operand)?));
                    elements.push(Scalar::Undefined(op));
                }
            }
        }
        for (function, &result) in functions.iter().zip(op.results(ir)) {
            let Some((_, first)) = tensors.first() else {
                let scalar = function(&elements).map_err(|cause| self.invalid(cause))?;
                self.set(result, scalar);
                continue;
            };
            tensors.iter().try_for_each(|(_, tensor)| self.check_sizes(first.sizes(), tensor.sizes()))?;
            let mut outputs = Vec::with_capacity(self.reserve(first.sizes())?);
            for position in 0..first.elements().len() {
                tensors.iter().for_each(|(operand, tensor)| elements[*operand] = tensor.elements()[position]);
                outputs.push(function(&elements).map_err(|cause| self.invalid(cause))?);
            }
            self.set(result, Tensor::new(first.sizes(), outputs));
        }
        Ok(())
    }
}
