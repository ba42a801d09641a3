//! The normal form against plain vectors: whatever a term is rewritten to must hold the same elements.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Head, List, Term, Terms, Window, points};

/// An array, as a term and as the ids of its elements.
#[derive(Clone)]
struct Both {
    term: Term,
    sizes: Vec<i64>,
    elements: Vec<Term>,
}

fn position(sizes: &[i64], point: &[i64]) -> usize {
    sizes.iter().zip(point).fold(0, |position, (size, index)| position * size + index) as usize
}

fn argument(terms: &mut Terms, number: usize, sizes: &[i64]) -> Both {
    let shape = terms.ints(sizes);
    let term = terms.array(Head::Argument(number), &shape, &[]);
    Both { term, sizes: sizes.into(), elements: terms.elements(term, sizes) }
}

/// A window of `sizes` that `choices` pick, and the positions of its elements.
fn window(terms: &mut Terms, sizes: &[i64], choices: &[i64]) -> (Window, Vec<i64>, Vec<usize>) {
    let (mut offsets, mut counts, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for (&size, choice) in sizes.iter().zip(choices.chunks(2)) {
        let half = (size / 2).max(1);
        let (offset, count, step) = match choice[0] % 6 {
            0 | 1 => (0, size, 1),
            2 => (0, half, 1),
            3 => (size - half, half, 1),
            4 => (choice[1] % 2 % size, half, 2),
            _ => (choice[1] % (size - half + 1), half, 1),
        };
        offsets.push(offset);
        counts.push(count);
        steps.push(step);
    }
    let place = |point: &[i64]| (0..sizes.len()).map(|dim| offsets[dim] + point[dim] * steps[dim]).collect::<Vec<_>>();
    let positions = points(&counts).map(|point| position(sizes, &place(&point))).collect();
    (Window::new(terms.ints(&offsets), terms.ints(&counts), terms.ints(&steps)), counts, positions)
}

fn step(terms: &mut Terms, arrays: &[Both], choices: &[i64]) -> Both {
    let array = &arrays[arrays.len() - 1 - (choices[0] as usize % 3).min(arrays.len() - 1)];
    let (rows, columns) = (array.sizes[0], array.sizes[1]);
    let (window, sizes, positions) = window(terms, &array.sizes, &choices[3..]);
    match choices[1] % 8 {
        0 | 1 => {
            let elements = positions.iter().map(|&at| array.elements[at]).collect();
            Both { term: terms.slice(array.term, &window), sizes, elements }
        }
        2 => {
            let element = |point: &[i64]| array.elements[position(&array.sizes, &[point[1], point[0]])];
            let elements = points(&[columns, rows]).map(|point| element(&point)).collect();
            Both { term: terms.transpose(array.term, &[1, 0]), sizes: vec![columns, rows], elements }
        }
        3 => {
            let sizes = if columns % 2 == 0 && choices[2] % 2 == 0 {
                vec![rows * 2, columns / 2]
            } else {
                vec![1, rows * columns]
            };
            let shape: List = terms.ints(&sizes);
            Both { term: terms.reshape(array.term, &shape), sizes, elements: array.elements.clone() }
        }
        _ => {
            let fitting = arrays.iter().rev().find(|it| it.sizes == sizes && choices[2] % 3 > 0).cloned();
            let part = fitting.unwrap_or_else(|| argument(terms, arrays.len(), &sizes));
            let mut updated = Both { term: terms.update(array.term, &window, part.term), ..array.clone() };
            positions.iter().zip(&part.elements).for_each(|(&at, &element)| updated.elements[at] = element);
            updated
        }
    }
}

/// The element of `term` at `point`, by the meaning of each head alone.
fn meaning(terms: &mut Terms, term: Term, point: &[i64]) -> Term {
    let (parts, sizes) = (terms.parts(term).to_vec(), terms.as_ints(&terms.shape(term)).unwrap());
    let at_position = |terms: &mut Terms, source: Term, at: i64| {
        let sizes = terms.as_ints(&terms.shape(source)).unwrap();
        let point = points(&sizes).nth(at as usize).unwrap();
        meaning(terms, source, &point)
    };
    match terms.head(term) {
        Head::Argument(_) => {
            let at = terms.int(position(&sizes, point) as i64);
            terms.scalar(Head::Element, &[term, at])
        }
        Head::Listed | Head::Splat => {
            let element = parts[position(&sizes, point).min(parts.len() - 1)];
            at_position(terms, terms.parts(element)[0], terms.as_int(terms.parts(element)[1]).unwrap())
        }
        Head::View => {
            let layout = terms.as_ints(&parts[1..]).unwrap();
            at_position(terms, parts[0], layout[0] + point[0] * layout[1] + point[1] * layout[2])
        }
        Head::Update => {
            let (layout, counts) =
                (terms.as_ints(&parts[2..]).unwrap(), terms.as_ints(&terms.shape(parts[1])).unwrap());
            let index = |dim: usize| (0..counts[dim]).find(|index| layout[dim] + index * layout[2 + dim] == point[dim]);
            match (index(0), index(1)) {
                (Some(row), Some(column)) => meaning(terms, parts[1], &[row, column]),
                _ => meaning(terms, parts[0], point),
            }
        }
        head => panic!("{head:?} is visible"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn arrays_keep_their_elements(steps in prop::collection::vec(prop::array::uniform7(0..120i64), 1..14)) {
        let mut terms = Terms::new();
        let mut arrays = vec![argument(&mut terms, 0, &[12, 16])];
        for choices in steps {
            let array = step(&mut terms, &arrays, &choices);
            let elements: Vec<_> = points(&array.sizes).map(|point| meaning(&mut terms, array.term, &point)).collect();
            prop_assert_eq!(&elements, &array.elements);
            arrays.push(array);
        }
    }

    #[test]
    fn a_sign_that_is_claimed_holds_for_every_count(numbers in prop::array::uniform6(-6..7i64), divisor in 1..5i64) {
        let [first, span, times, cap, shift, weight] = numbers;
        let value = |terms: &mut Terms, counter: Term| {
            let [times, cap, shift, divisor] = [times, cap, shift, divisor].map(|it| terms.int(it));
            let scaled = terms.dot(shift, &[counter], &[times]);
            let least = terms.extreme(Head::Min, &[scaled, cap]);
            let quotient = terms.divide(tenbuf_ir::AffineOp::FloorDiv, counter, divisor);
            terms.add_scaled(least, weight, quotient, 64)
        };
        let (mut terms, last) = (Terms::new(), first + span.abs());
        let bounds = [first, last, 1].map(|it| terms.int(it));
        let counter = terms.counter(0, 0, bounds);
        let symbolic = value(&mut terms, counter);
        for count in (first..=last).filter(|_| terms.is_not_negative(symbolic)).collect::<Vec<_>>() {
            prop_assert!((shift + count * times).min(cap) + weight * count.div_euclid(divisor) >= 0);
        }
    }
}
