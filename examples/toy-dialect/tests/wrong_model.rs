//! The prover catches a model that lies, from the op's memory effects alone.

use tenbuf::ir::bufferize::*;
use tenbuf::ir::op;
use tenbuf::prove::{ProveOptions, Verdict, prove};

op! {
    struct Blur = "careless.blur" {
        operands: { source: Shaped, dest: Shaped },
        results: { result: Optional(SameAs("dest")) },
        traits: [Reads("source"), Writes("dest"), DestinationStyle("dest")],
        format: "$source `into` $dest attr-dict `:` functional-type(operands, results)",
    }
}

struct CarelessModel;
register_model!(Bufferizable: CarelessModel => Blur);

impl Bufferizable for CarelessModel {
    fn access(&self, operand: Use, cx: &dyn Analysis) -> Access {
        if operand.is(cx.ir(), "dest") { Access::Write } else { Access::Read }
    }

    // Wrong: the result is the buffer of `dest`.
    fn aliases(&self, _: Use, _: &dyn Analysis) -> Aliases {
        Aliases::none()
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        DestinationStyleModel::new().bufferize(op, rw)
    }
}

const TWO_BLURS: &str = "
func.func @f(%a: tensor<4096xf32>, %b: tensor<4096xf32>) -> tensor<4096xf32> {
  %empty = tensor.empty() : tensor<4096xf32>
  %first = careless.blur %a into %empty : (tensor<4096xf32>, tensor<4096xf32>) -> tensor<4096xf32>
  %second = careless.blur %b into %empty : (tensor<4096xf32>, tensor<4096xf32>) -> tensor<4096xf32>
  %sum = linalg.add ins(%first, %second : tensor<4096xf32>, tensor<4096xf32>) outs(%a : tensor<4096xf32>) -> tensor<4096xf32>
  return %sum : tensor<4096xf32>
}";

#[test]
fn a_wrong_alias_is_caught() -> std::result::Result<(), tenbuf::Error> {
    let before = tenbuf::parse("before.mlir", TWO_BLURS)?;
    let after = tenbuf::parse("after.mlir", tenbuf::bufferize(TWO_BLURS)?)?;
    let proof = prove(&before, &after, &ProveOptions::default());
    assert_eq!(proof.verdict(), Verdict::Wrong, "{proof}");
    assert!(proof.to_string().contains("this write replaced it"), "{proof}");
    Ok(())
}
