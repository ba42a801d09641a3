#include "Transfer.h"

#include "mlir/IR/BuiltinOps.h"

namespace tenbuf::detail {
namespace {

class Exporter {
public:
  Exporter(Items &items, Inquiry &inquiry, const bufferization::OpFilter *filter)
      : items(items), inquiry(inquiry), filter(filter) {}

  Exported writeRoot(Operation *root) {
    if (!isModuleLike(root)) {
      writeOp(root, /*isRoot=*/true, /*hasForeignParent=*/false);
      return std::move(out);
    }
    // Its attributes have the data layout.
    write(items.number(StringAttr::get(root->getContext(), ModuleOp::getOperationName())));
    writeOrigin(root, root->getLoc(), NONE);
    out.words.insert(out.words.end(), {NONE, attributesOf(root), 0, 0, 0, 1});
    writeRegion(root->getRegion(0), /*hasForeignParent=*/false);
    return std::move(out);
  }

private:
  void write(size_t word) { out.words.push_back(word); }

  uint32_t writeOrigin(Operation *op, Location location, uint32_t properties) {
    write(out.origins.size());
    out.origins.push_back({op, location, properties});
    return out.words.back();
  }

  void writeValue(Value value) { write(values.try_emplace(value, values.size()).first->second); }

  void writeDefinition(Value value) {
    write(items.number(value.getType()));
    writeValue(value);
  }

  uint32_t attributesOf(Operation *op) {
    DictionaryAttr attributes = op->getRawDictionaryAttrs();
    return attributes.empty() ? NONE : items.number(attributes);
  }

  /// The operands and results of the root are no business of a pass.
  void writeOp(Operation *op, bool isRoot, bool hasForeignParent) {
    uint32_t properties = op->getPropertiesStorageSize() ? items.number(op->getPropertiesAsAttribute()) : NONE;
    write(items.number(op->getName().getIdentifier()));
    uint32_t origin = writeOrigin(op, op->getLoc(), properties);
    write(properties);
    write(attributesOf(op));

    bool isForeign = inquiry.isForeign(op, hasForeignParent);
    if (isForeign)
      inquiry.describe(op, origin);
    if (filter && !filter->isOpAllowed(op))
      out.denied.push_back(origin);

    if (isRoot) {
      out.words.insert(out.words.end(), {0, 0, 0});
    } else {
      write(op->getNumResults());
      for (Value result : op->getResults())
        writeDefinition(result);
      write(op->getNumOperands());
      for (Value operand : op->getOperands())
        writeValue(operand);
      write(op->getNumSuccessors());
      for (Block *successor : op->getSuccessors())
        write(blocks.at(successor));
    }
    write(op->getNumRegions());
    for (Region &region : op->getRegions())
      writeRegion(region, isForeign);
  }

  void writeRegion(Region &region, bool hasForeignParent) {
    write(region.getBlocks().size());
    for (auto [number, block] : llvm::enumerate(region)) {
      if (number > 0)
        blocks[&block] = number;
      write(block.getNumArguments());
      for (BlockArgument argument : block.getArguments()) {
        writeOrigin(nullptr, argument.getLoc(), NONE);
        writeDefinition(argument);
      }
    }
    for (Block &block : region) {
      write(block.getOperations().size());
      for (Operation &op : block)
        writeOp(&op, /*isRoot=*/false, hasForeignParent);
    }
  }

  Items &items;
  Inquiry &inquiry;
  const bufferization::OpFilter *filter;
  Exported out;
  DenseMap<Value, uint32_t> values;
  /// Those that can be branched to.
  DenseMap<Block *, uint32_t> blocks;
};

} // namespace

bool isModuleLike(Operation *root) {
  return root->hasTrait<OpTrait::SymbolTable>() && root->getRegion(0).hasOneBlock() &&
         root->getRegion(0).getNumArguments() == 0;
}

Exported exportOps(Operation *root, Items &items, Inquiry &inquiry, const bufferization::OpFilter *filter) {
  return Exporter(items, inquiry, filter).writeRoot(root);
}

} // namespace tenbuf::detail
