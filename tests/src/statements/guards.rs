//! Work that is valid only where the program does it: behind a guard, or in a loop that may not run.

use super::unusual::long_row;
use crate::Scope;

/// Computes a part, stops the program if a divisor is zero, and inserts the part at the quotient.
pub(super) fn guarded_division(s: &mut Scope) {
    const PART: &str = "tensor<2xi32>";
    let (dest, scalar, flag, two) = (long_row(s), s.scalar(), s.flag(), s.constant(2));
    let empty = s.value(format!("tensor.empty() : {PART}"));
    let part = s.value(format!("linalg.fill ins({scalar} : i32) outs({empty} : {PART}) -> {PART}"));
    let divisor = s.value(format!("arith.index_castui {flag} : i1 to index"));
    if s.frame.is_sequential {
        s.declare("func.func private @exit(i32)\n");
        let status = s.value("arith.constant 0 : i32");
        s.line(format_args!("scf.if {flag} {{\n}} else {{\nfunc.call @exit({status}) : (i32) -> ()\n}}"));
    } else {
        s.line(format_args!("cf.assert {flag}, \"the divisor is zero\""));
    }
    let offset = s.value(format!("arith.divui {two}, {divisor} : index"));
    s.define(&dest, format!("tensor.insert_slice {part} into {dest}[{offset}] [2] [1] : {PART} into {}", dest.ty()));
}

/// A loop with a temporary whose size is the number of trips, which is negative where the loop does not run.
pub(super) fn negative_size(s: &mut Scope) {
    let (index, scalar) = (s.dynamic_index(5), s.scalar());
    let [zero, one, two] = [0, 1, 2].map(|value| s.constant(value));
    let size = s.value(format!("arith.subi {index}, {two} : index"));
    s.line(format_args!(
        "scf.for %i = {zero} to {size} step {one} {{
           %empty = tensor.empty({size}) : tensor<?xi32>
           %filled = linalg.fill ins({scalar} : i32) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
           %element = tensor.extract %filled[%i] : tensor<?xi32>
           vector.print %element : i32
         }}"
    ));
}
