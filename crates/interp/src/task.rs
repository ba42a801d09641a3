//! Tasks, each of which runs as late as it may: when something waits for it, or else when the run ends. So a buffer that
//! is changed or freed too early shows.

use tenbuf_ir::{Region, Value};

use crate::{Data, Datum, FaultKind, Machine, Result, Scalar};

/// What a token, a value or a group stands for.
enum Awaited {
    /// A task that has yet to run.
    Pending(Box<Task>),
    Running,
    /// What a task has yielded.
    Done(Data),
    /// One result of this task.
    Part(usize, usize),
    /// A token that the program has yet to make available.
    Closed,
    Group(Vec<usize>),
}

struct Task {
    region: Region,
    /// The outer values that it uses, as they were at its start.
    captured: Vec<(Value, Datum)>,
    dependencies: Vec<usize>,
    /// The handles whose values become its arguments.
    arguments: Vec<usize>,
}

/// All that can be awaited. A handle is an index into it.
#[derive(Default)]
pub(crate) struct Tasks(Vec<Awaited>);

impl Machine<'_> {
    fn handle(&self, value: Value) -> Result<usize> {
        let index = usize::try_from(self.int(value)?).ok().filter(|&index| index < self.tasks.0.len());
        index.ok_or_else(|| self.unsupported("is given a handle that no executed op has made"))
    }

    fn new_handle(&mut self, awaited: Awaited) -> Datum {
        self.tasks.0.push(awaited);
        Datum::Scalar(Scalar::Int(self.tasks.0.len() as i64 - 1))
    }

    /// Starts `region` as a task that waits for `dependencies`, and takes the values of the handles `arguments`. The op's
    /// first result becomes its token, and each other a handle for a value that it yields.
    pub fn start_task(&mut self, region: Region, dependencies: &[Value], arguments: &[Value]) -> Result {
        let (ir, op) = (self.ir, self.op);
        let used = op.walk(ir).skip(1).flat_map(|inner| inner.operands(ir));
        let outer = used.filter(|value| !op.contains(ir, value.owner(ir)));
        let captured = outer.map(|&value| Ok((value, self.get(value)?.clone()))).collect::<Result<Vec<_>>>()?;
        self.spend(captured.len() as u64)?;
        let handles = |values: &[Value]| values.iter().map(|&value| self.handle(value)).collect::<Result<Vec<_>>>();
        let task = Task { region, captured, dependencies: handles(dependencies)?, arguments: handles(arguments)? };
        let index = self.tasks.0.len();
        let mut results = vec![self.new_handle(Awaited::Pending(Box::new(task)))];
        results.extend((1..op.results(ir).len()).map(|result| self.new_handle(Awaited::Part(index, result - 1))));
        self.finish_all(results)
    }

    /// A token that is not available until [`Machine::open_token`].
    pub fn closed_token(&mut self) -> Datum {
        self.new_handle(Awaited::Closed)
    }

    /// Makes `token` available.
    pub fn open_token(&mut self, token: Value) -> Result {
        let index = self.handle(token)?;
        if !matches!(self.tasks.0[index], Awaited::Closed) {
            return Err(self.invalid("is given a token that is available already, or belongs to a task"));
        }
        self.tasks.0[index] = Awaited::Done(Data::new());
        Ok(())
    }

    /// An empty group.
    pub fn new_group(&mut self) -> Datum {
        self.new_handle(Awaited::Group(Vec::new()))
    }

    /// Adds `handle` to `group`, and returns how many it had before.
    pub fn join_group(&mut self, handle: Value, group: Value) -> Result<i64> {
        let (handle, group) = (self.handle(handle)?, self.handle(group)?);
        let Awaited::Group(members) = &mut self.tasks.0[group] else { return Err(self.invalid("is given no group")) };
        members.push(handle);
        Ok(members.len() as i64 - 1)
    }

    /// Runs all that `handle` waits for, and returns its value if it has one.
    pub fn await_handle(&mut self, handle: Value) -> Result<Option<Datum>> {
        let index = self.handle(handle)?;
        self.complete(index)
    }

    /// Runs the tasks that nothing has waited for.
    pub(crate) fn complete_tasks(&mut self) -> Result {
        let mut index = 0;
        while index < self.tasks.0.len() {
            if matches!(self.tasks.0[index], Awaited::Pending(_)) {
                self.complete(index)?;
            }
            index += 1;
        }
        Ok(())
    }

    fn complete(&mut self, index: usize) -> Result<Option<Datum>> {
        self.spend(1)?;
        match &self.tasks.0[index] {
            Awaited::Done(_) => {}
            &Awaited::Part(task, position) => {
                self.complete(task)?;
                let Awaited::Done(yielded) = &self.tasks.0[task] else { return Ok(None) };
                return Ok(yielded.get(position).cloned());
            }
            Awaited::Group(members) => {
                for member in members.clone() {
                    self.complete(member)?;
                }
            }
            Awaited::Pending(_) => tenbuf_ir::with_stack(|| self.run_task(index))?,
            // Another task might yet make it available, but tasks here never take turns.
            Awaited::Running | Awaited::Closed => {
                return Err(self.fault(FaultKind::Unsupported, "waits for something that is not available by then"));
            }
        }
        Ok(None)
    }

    fn run_task(&mut self, index: usize) -> Result {
        let Awaited::Pending(task) = std::mem::replace(&mut self.tasks.0[index], Awaited::Running) else {
            unreachable!("the task is pending")
        };
        for &dependency in &task.dependencies {
            self.complete(dependency)?;
        }
        let mut arguments = Data::new();
        for &argument in &task.arguments {
            arguments.extend(self.complete(argument)?);
        }
        let yielded = self.run_in_frame(task.region, task.captured, arguments)?;
        self.tasks.0[index] = Awaited::Done(yielded);
        Ok(())
    }
}
