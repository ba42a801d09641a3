//! The sums of a function's buffers, for some values of its dynamic sizes.

use tenbuf_buffers::{Hold, Level, Load, Position, Profile, Span};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Attr, Diagnostic, Ir, Loc, Op, Result};

use super::EXAMPLE_SIZE;
use super::{Amount, Buffer, CopyCost, Footprint, Moment, Size, Storage, memory};

/// How many buffers a refusal names.
const HOLDERS: usize = 5;

/// A function, with values for its dynamic sizes or without.
pub(crate) struct Figures<'a> {
    pub function: &'a Footprint,
    /// The value of each of its formulas.
    values: Vec<Option<i64>>,
}

/// The highest point of a sum.
#[derive(Clone, Copy, Default)]
pub(crate) struct Highest {
    pub amount: Amount,
    pub position: Position,
}

/// What some buffers hold at each position.
pub(crate) struct Sum {
    holds: Vec<Hold>,
    length: Position,
}

fn known(load: Load) -> u64 {
    u64::try_from(load.bytes).unwrap_or(u64::MAX)
}

impl Sum {
    /// The sum of `buffers`, each with its amount, in a function of so many positions.
    pub fn of<'b>(buffers: impl Iterator<Item = (&'b Buffer, Amount)>, length: Position) -> Sum {
        let mut holds = Vec::new();
        for (buffer, amount) in buffers {
            for held in buffer.held.iter().filter(|held| !held.span.is_empty() && held.span.first < length) {
                let all = amount.times(held.count);
                holds.push(Hold {
                    span: held.span,
                    load: Load { bytes: all.known.into(), unknown: all.has_unknown.into() },
                });
            }
        }
        Sum { holds, length }
    }

    pub fn highest(&self) -> Highest {
        let Level { load, position } = Profile::new(&self.holds).peak(Span { first: 0, last: self.length }).if_tiny;
        let has_unknown = self.holds.iter().any(|hold| hold.load.unknown > 0) || known(load) == u64::MAX;
        let position = if load == Load::default() { 0 } else { position };
        Highest { amount: Amount { known: known(load), has_unknown }, position }
    }

    /// The known bytes from each position on, where the sum changes.
    pub fn steps(&self) -> Vec<(Position, u64)> {
        let steps = tenbuf_buffers::steps(&self.holds).into_iter().filter(|step| step.position < self.length);
        steps.map(|step| (step.position, known(step.load))).collect()
    }
}

impl<'a> Figures<'a> {
    /// `sizes` are as in the [options](super::ReportOptions::sizes).
    pub fn of(function: &'a Footprint, sizes: &[u64]) -> Self {
        let given = |ordinal: usize| i64::try_from(sizes[ordinal.checked_rem(sizes.len())?]).ok();
        let inputs: Vec<Option<i64>> = function.dimensions.iter().map(|dimension| given(dimension.ordinal)).collect();
        let values = if sizes.is_empty() { Vec::new() } else { function.formulas.evaluate(&inputs) };
        Figures { function, values }
    }

    pub fn amount(&self, size: Size) -> Amount {
        let value = size.term.and_then(|term| *self.values.get(self.function.formulas.index(term))?);
        // A size is negative only where the program does not get to its allocation.
        value.map_or(size.amount, |bytes| Amount::of(Some(bytes.max(0).unsigned_abs())))
    }

    pub fn copy_bytes(&self, copy: &CopyCost) -> Amount {
        self.amount(Size { amount: Amount::of(copy.bytes), term: copy.term })
    }

    pub fn copied(&self) -> Amount {
        let own = self.function.copies.iter().map(|copy| self.copy_bytes(copy).times(copy.trips));
        own.fold(self.function.copied_in_calls, Amount::plus)
    }

    fn sum(&self, counts: impl Fn(&Buffer) -> bool) -> Sum {
        let buffers = self.function.buffers.iter().filter(|buffer| counts(buffer));
        Sum::of(buffers.map(|buffer| (buffer, self.amount(buffer.size))), self.function.length)
    }

    /// All that is allocated.
    pub fn held(&self) -> Sum {
        self.sum(|buffer| buffer.storage != Storage::Slot)
    }

    pub fn held_in(&self, space: Option<Attr>) -> Sum {
        self.sum(|buffer| buffer.storage != Storage::Slot && buffer.space == space)
    }

    /// The same without the parts of arenas that no buffer is in.
    pub fn needed(&self) -> Sum {
        self.sum(|buffer| !buffer.storage.has_slots())
    }

    pub fn peak(&self) -> Highest {
        let highest = self.held().highest();
        // Nothing says what the ops outside functions hold.
        if self.function.name.is_some() { highest } else { Highest { amount: Amount::UNKNOWN, ..highest } }
    }

    /// The most that is needed, and the first op that is at work while it is.
    pub fn greatest_need(&self) -> (Amount, Option<&'a Moment>) {
        let needed = self.needed();
        let Highest { amount, position } = needed.highest();
        let end = needed.steps().into_iter().map(|(at, _)| at).find(|&at| at > position).unwrap_or(Position::MAX);
        let moments = &self.function.moments;
        let mut during = moments.iter().skip_while(|it| it.position < position).take_while(|it| it.position < end);
        (amount, during.clone().find(|moment| moment.reads).or_else(|| during.next()))
    }
}

/// What a function needs.
pub(crate) struct Need {
    pub function: &'static str,
    pub loc: Loc,
    pub bytes: u64,
    /// The largest buffers at the moment of greatest need.
    pub holders: Vec<(Loc, u64)>,
}

/// The need of the public function under `roots` that has the highest peak. It is an error if one is not static.
pub(crate) fn greatest_need(ir: &Ir, roots: &[Op]) -> Result<Option<Need>> {
    let wanted: hashbrown::HashSet<_> =
        Function::definitions(ir, roots).iter().map(|it| (it.name(ir), it.0.loc(ir))).collect();
    let mut greatest: Option<Need> = None;
    for function in memory::measure(ir, &[]).iter().filter(|function| function.is_public) {
        let Some(name) = function.name.filter(|&name| wanted.contains(&(name, function.loc))) else { continue };
        let figures = Figures::of(function, &[]);
        let Some(bytes) = figures.peak().amount.exact() else {
            let error = Diagnostic::error(
                function.loc,
                format!("the memory of @{name} is not static, so no budget can be checked"),
            );
            return Err(error.help("pin its sizes, or use `minimize-peak` and read the peak with --report-sizes"));
        };
        let moment = Span::at(figures.needed().highest().position);
        let is_alive =
            |buffer: &&Buffer| !buffer.storage.has_slots() && buffer.held.iter().any(|it| it.span.covers(moment));
        let mut holders: Vec<(Loc, u64)> =
            function.buffers.iter().filter(is_alive).map(|it| (it.loc, it.size.amount.known)).collect();
        holders.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        holders.truncate(HOLDERS);
        let need = Need { function: name, loc: function.loc, bytes, holders };
        greatest = greatest.into_iter().chain([need]).max_by_key(|need| need.bytes);
    }
    Ok(greatest)
}

/// The sum of the peaks of the public functions, with an example for each dynamic size; none if one is not known.
pub(crate) fn example_peaks(ir: &Ir) -> Option<u64> {
    let functions = memory::measure(ir, &[]);
    let mut peaks =
        functions.iter().filter(|it| it.is_public).map(|it| Figures::of(it, &[EXAMPLE_SIZE]).peak().amount.exact());
    peaks.try_fold(0, |sum: u64, peak| sum.checked_add(peak?)).filter(|_| functions.iter().any(|it| it.is_public))
}
