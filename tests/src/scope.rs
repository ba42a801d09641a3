//! The place in a program at which a statement is written, and the values that it may use there.
//!
//! All elements are `i32`. The sizes of each tensor are known here, even where its type hides them.

use std::collections::VecDeque;
use std::fmt::{self, Display};

use crate::programs::Step;

/// The sizes of new tensors. Few, so that values meet.
const SHAPES: [&[i64]; 8] = [&[4], &[4], &[4], &[2], &[8], &[2, 2], &[2, 4], &[4]];

/// How many flags and how many indices each function takes.
const PARAMETERS: usize = 3;

/// A tensor of `i32` of rank 1 or 2, with sizes of 2, 4 or 8. It displays as its SSA name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    name: String,
    sizes: Vec<i64>,
    is_dynamic: bool,
}

impl Tensor {
    /// A description of a tensor, for [`Scope::define`] or [`Scope::like`]. A dynamic one's type hides its first size.
    pub fn shaped(sizes: &[i64], is_dynamic: bool) -> Self {
        Tensor { name: String::new(), sizes: sizes.into(), is_dynamic }
    }

    /// Its sizes at run time.
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// Whether its type hides its first size.
    pub fn is_dynamic(&self) -> bool {
        self.is_dynamic
    }

    /// Its type.
    pub fn ty(&self) -> String {
        let first = if self.is_dynamic { "?".into() } else { self.sizes[0].to_string() };
        format!("tensor<{first}{}xi32>", self.sizes[1..].iter().map(|size| format!("x{size}")).collect::<String>())
    }

    /// The type of a vector of its sizes.
    pub fn vector_ty(&self) -> String {
        Tensor::shaped(&self.sizes, false).ty().replace("tensor", "vector")
    }
}

impl Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) fn types(tensors: &[Tensor]) -> String {
    list(tensors.iter().map(Tensor::ty))
}

/// `%a, %b : type, type`, or nothing.
pub(crate) fn typed(tensors: &[Tensor]) -> String {
    if tensors.is_empty() { String::new() } else { format!("{} : {}", list(tensors), types(tensors)) }
}

/// `%a: type, %b: type`.
pub(crate) fn declared(tensors: &[Tensor]) -> String {
    list(tensors.iter().map(|tensor| format!("{tensor}: {}", tensor.ty())))
}

/// What is visible at one point, and what may stand there.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    tensors: Vec<Tensor>,
    /// Tensors of undefined contents, which may only be overwritten.
    pub(crate) empties: Vec<Tensor>,
    pub(crate) scalars: Vec<String>,
    pub(crate) indices: Vec<String>,
    flags: Vec<String>,
    /// Whether the region may have several blocks.
    pub(crate) may_branch: bool,
    /// Whether it is sure not to run in a parallel loop.
    pub(crate) is_sequential: bool,
    /// What a `return` here must give, if one may stand here.
    pub(crate) results: Option<Vec<Tensor>>,
    depth: usize,
}

#[derive(Clone)]
pub(crate) struct Callee {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Tensor>,
    pub(crate) outputs: Vec<Tensor>,
}

/// Where a [`Statement`](crate::Statement) writes. Each method that picks a value makes one if none fits.
pub struct Scope {
    steps: VecDeque<Step>,
    choices: [u8; 16],
    chosen: usize,
    names: usize,
    text: String,
    /// The finished functions and globals.
    pub(crate) module: String,
    pub(crate) callees: Vec<Callee>,
    pub(crate) frame: Frame,
}

/// Choosing.
impl Scope {
    /// A number below `count`. It shrinks towards 0.
    pub fn choose(&mut self, count: usize) -> usize {
        let (round, position) = (self.chosen / self.choices.len(), self.chosen % self.choices.len());
        self.chosen += 1;
        usize::from(
            self.choices[position].rotate_left(3 * round as u32)
                ^ if round > 0 { self.choices[(position + round) % 16] } else { 0 },
        ) % count
    }

    /// True one time in `count`. It shrinks towards false.
    pub fn one_in(&mut self, count: usize) -> bool {
        self.choose(count) == count - 1
    }

    /// One of `items`, more often a late one.
    pub(crate) fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        let choice = self.choose(256);
        let reach = if choice < 96 { items.len().min(2) } else { items.len() };
        (reach > 0).then(|| items[items.len() - 1 - choice % reach].clone())
    }

    /// The description of a tensor of static type.
    pub fn any_shape(&mut self) -> Tensor {
        Tensor::shaped(SHAPES[self.choose(SHAPES.len())], false)
    }

    /// A tensor with defined contents.
    pub fn any_tensor(&mut self) -> Tensor {
        self.tensor_where(|_| true, &[4])
    }

    /// A tensor that passes `test`, or else a new one of these sizes.
    pub fn tensor_where(&mut self, test: impl Fn(&Tensor) -> bool, sizes: &[i64]) -> Tensor {
        let fitting: Vec<_> = self.frame.tensors.iter().filter(|it| test(it)).cloned().collect();
        self.pick(&fitting).unwrap_or_else(|| self.fresh(sizes))
    }

    /// A tensor of the sizes and the type of `model`.
    pub fn like(&mut self, model: &Tensor) -> Tensor {
        let found = self.tensor_where(|it| it.sizes == model.sizes, &model.sizes);
        if found.is_dynamic == model.is_dynamic {
            return found;
        }
        self.define(model, format!("tensor.cast {found} : {} to {}", found.ty(), model.ty()))
    }

    /// As [`Scope::like`], for an op that overwrites all of it: its contents may be undefined.
    pub fn destination(&mut self, model: &Tensor) -> Tensor {
        let empties: Vec<_> =
            self.frame.empties.iter().filter(|it| it.ty() == model.ty() && it.sizes == model.sizes).cloned().collect();
        self.pick(&empties).filter(|_| !self.one_in(3)).unwrap_or_else(|| self.like(model))
    }

    /// An `i32`: one that was computed, or a constant that occurs nowhere else.
    pub fn scalar(&mut self) -> String {
        let known = self.frame.scalars.clone();
        self.pick(&known)
            .filter(|_| self.one_in(2))
            .unwrap_or_else(|| self.value(format!("arith.constant {} : i32", 100 + self.names)))
    }

    /// An `i1` that is known only at run time.
    pub fn flag(&mut self) -> String {
        let flags = self.frame.flags.clone();
        self.pick(&flags).expect("each function takes flags")
    }

    /// A constant index.
    pub fn constant(&mut self, value: i64) -> String {
        self.value(format!("arith.constant {value} : index"))
    }

    /// An index below `bound`, constant or not.
    pub fn index(&mut self, bound: i64) -> String {
        if self.one_in(2) {
            return self.dynamic_index(bound);
        }
        let value = self.choose(bound as usize);
        self.constant(value as i64)
    }

    /// An index below `bound` that is known only at run time.
    pub fn dynamic_index(&mut self, bound: i64) -> String {
        let (known, bound) = (self.frame.indices.clone(), self.constant(bound));
        let index = self.pick(&known).expect("each function takes indices");
        self.value(format!("arith.remui {index}, {bound} : index"))
    }

    /// The indices of an element of `tensor`, with commas.
    pub fn point(&mut self, tensor: &Tensor) -> String {
        list(tensor.sizes.iter().map(|&size| self.index(size)).collect::<Vec<_>>())
    }
}

/// Writing.
impl Scope {
    /// Writes ops that define nothing for later statements.
    pub fn line(&mut self, text: impl Display) {
        let indent = "  ".repeat(self.frame.depth);
        self.text.extend(text.to_string().lines().map(|line| format!("{indent}{}\n", line.trim_start())));
    }

    /// A new name that starts with `sigil`: `%`, `^` or `@`.
    pub fn name(&mut self, sigil: char) -> String {
        self.names += 1;
        format!("{sigil}v{}", self.names)
    }

    /// Writes `op`, and returns the name of its one result.
    pub fn value(&mut self, op: impl Display) -> String {
        let name = self.name('%');
        self.line(format_args!("{name} = {op}"));
        name
    }

    /// Writes `op`, whose one result is like `model` and has defined contents, and lets later statements use that.
    pub fn define(&mut self, model: &Tensor, op: impl Display) -> Tensor {
        let tensor = self.named(model);
        self.line(format_args!("{tensor} = {op}"));
        self.offer(std::slice::from_ref(&tensor));
        tensor
    }

    /// A new name for a tensor like `model`, for a block argument or a result.
    pub fn named(&mut self, model: &Tensor) -> Tensor {
        Tensor { name: self.name('%'), ..model.clone() }
    }

    /// Lets later statements use `tensors`, whose contents must be defined.
    pub fn offer(&mut self, tensors: &[Tensor]) {
        self.frame.tensors.extend_from_slice(tensors);
    }

    /// Writes the contents of a one-block region that may use `arguments`: a few of the following statements, and then
    /// what `finish` writes. `is_parallel` says whether several runs of it may overlap.
    pub fn region(&mut self, arguments: &[Tensor], is_parallel: bool, finish: impl FnOnce(&mut Self)) {
        self.nested(|s| {
            (s.frame.may_branch, s.frame.results) = (false, None);
            s.frame.is_sequential &= !is_parallel;
            s.offer(arguments);
            s.statements();
            finish(s);
        });
    }

    /// Adds the functions or globals `text` to the module, unless it has them.
    pub(crate) fn declare(&mut self, text: &str) {
        if !self.module.contains(text) {
            self.module += text;
        }
    }

    /// Runs `write`, and then forgets the values that it defined.
    pub(crate) fn nested(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.frame.clone();
        self.frame.depth += 1;
        write(self);
        self.frame = outer;
    }

    /// Writes a few of the following statements.
    pub(crate) fn statements(&mut self) {
        let count = if self.frame.depth > 4 { 0 } else { self.choose(5) };
        (0..count).for_each(|_| self.next_statement());
    }

    fn next_statement(&mut self) {
        let Some(Step { statement, choices }) = self.steps.pop_front() else { return };
        let outer = (std::mem::replace(&mut self.choices, choices), std::mem::take(&mut self.chosen));
        statement(self);
        (self.choices, self.chosen) = outer;
    }

    /// A new tensor whose elements all differ.
    pub(crate) fn fresh(&mut self, sizes: &[i64]) -> Tensor {
        let (model, count) = (Tensor::shaped(sizes, false), sizes.iter().product::<i64>());
        let elements: Vec<_> =
            (0..count).map(|_| self.value(format!("arith.constant {} : i32", 100 + self.names))).collect();
        self.define(&model, format!("tensor.from_elements {} : {}", list(elements), model.ty()))
    }

    /// Prints all elements of `tensor`.
    pub fn observe(&mut self, tensor: &Tensor) {
        let (zero, padding, vector) = (self.constant(0), self.value("arith.constant -1 : i32"), tensor.vector_ty());
        let start = list(tensor.sizes.iter().map(|_| &zero));
        let read = self.value(format!("vector.transfer_read {tensor}[{start}], {padding} : {}, {vector}", tensor.ty()));
        self.line(format_args!("vector.print {read} : {vector}"));
    }
}

/// Functions.
impl Scope {
    pub(crate) fn write(steps: VecDeque<Step>, choices: [u8; 16]) -> String {
        let (text, module, callees, frame) = Default::default();
        let mut s = Scope { steps, choices, chosen: 0, names: 0, text, module, callees, frame };
        let inputs: Vec<_> = (0..s.choose(4)).map(|_| s.any_shape()).collect();
        let outputs: Vec<_> = (0..s.choose(4)).map(|_| s.any_shape()).collect();
        s.function(&Callee { name: "@entry".into(), inputs, outputs }, true, |s| {
            while !s.steps.is_empty() {
                s.next_statement();
            }
            // Stale reads are what shows a wrong write.
            for _ in 0..s.choose(4) {
                let tensor = s.any_tensor();
                s.observe(&tensor);
            }
        });
        s.module
    }

    /// Adds a function. After its tensors it takes flags, and then indices, of which the last bounds its recursion.
    pub(crate) fn function(&mut self, callee: &Callee, is_entry: bool, body: impl FnOnce(&mut Self)) {
        let (outer_text, outer_frame) = (std::mem::take(&mut self.text), std::mem::take(&mut self.frame));
        let inputs: Vec<_> = callee.inputs.iter().map(|model| self.named(model)).collect();
        let mut parameters = Vec::new();
        for input in &inputs {
            let attrs = if self.one_in(4) { " {bufferization.writable = false}" } else { "" };
            parameters.push(format!("{input}: {}{attrs}", input.ty()));
        }
        let [flags, indices] = [(); 2].map(|()| (0..PARAMETERS).map(|_| self.name('%')).collect::<Vec<_>>());
        parameters.extend(flags.iter().map(|flag| format!("{flag}: i1")));
        parameters.extend(indices.iter().map(|index| format!("{index}: index")));
        let visibility = if is_entry { "" } else { "private " };
        self.line(format!(
            "func.func {visibility}{}({}) -> ({}) {{",
            callee.name,
            list(parameters),
            types(&callee.outputs)
        ));
        let (results, is_sequential) = (Some(callee.outputs.clone()), is_entry);
        self.frame = Frame {
            tensors: inputs,
            flags,
            indices,
            may_branch: true,
            is_sequential,
            results,
            depth: 1,
            ..Frame::default()
        };
        body(self);
        self.finish("return", &callee.outputs);
        self.module += &(std::mem::replace(&mut self.text, outer_text) + "}\n");
        self.frame = outer_frame;
    }

    /// The index that bounds the recursion of the present function.
    pub(crate) fn fuel(&self) -> String {
        self.frame.indices[PARAMETERS - 1].clone()
    }

    pub(crate) fn call(&mut self, callee: &Callee, fuel: String) {
        let mut arguments: Vec<_> = callee.inputs.iter().map(|model| self.like(model).name).collect();
        arguments.extend((0..PARAMETERS).map(|_| self.flag()));
        arguments.extend((1..PARAMETERS).map(|_| self.index(4)));
        arguments.push(fuel);
        let inputs = callee
            .inputs
            .iter()
            .map(Tensor::ty)
            .chain(["i1", "index"].iter().flat_map(|&ty| vec![ty.into(); PARAMETERS]));
        let results = self.all_named(&callee.outputs);
        let signature = format!("({}) -> ({})", list(inputs), types(&results));
        self.line(format!("{} = func.call {}({}) : {signature}", list(&results), callee.name, list(arguments)));
        self.offer(&results);
    }

    pub(crate) fn all_named(&mut self, models: &[Tensor]) -> Vec<Tensor> {
        models.iter().map(|model| self.named(model)).collect()
    }

    pub(crate) fn all_like(&mut self, models: &[Tensor]) -> Vec<Tensor> {
        models.iter().map(|model| self.like(model)).collect()
    }

    /// One to three tensors.
    pub fn some_tensors(&mut self) -> Vec<Tensor> {
        (0..=self.choose(3)).map(|_| self.any_tensor()).collect()
    }

    /// Writes the op `terminator`, with operands like `models`.
    pub fn finish(&mut self, terminator: &str, models: &[Tensor]) {
        let operands = self.all_like(models);
        self.line(format_args!("{terminator} {}", typed(&operands)));
    }
}
