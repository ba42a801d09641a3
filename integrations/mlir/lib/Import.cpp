// All blocks are built anew. An op of the input moves into them if it still has its shape, so that it keeps its address
// and whatever of its properties no attribute shows. What is left of the input is destroyed at the end.

#include "Transfer.h"

#include "mlir/Dialect/Bufferization/IR/AllocationOpInterface.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"

namespace tenbuf::detail {
namespace {

class Importer {
public:
  Importer(Operation *root, ArrayRef<uint32_t> words, std::vector<Origin> origins, const Items &items,
           std::vector<Operation *> &memoryOps)
      : root(root), next(words.begin()), origins(std::move(origins)), items(items), memoryOps(memoryOps) {}

  LogicalResult readRoot() {
    Header header = readHeader();
    if (!isModuleLike(root))
      update(root, header);
    for (Region &region : root->getRegions())
      readRegion(region);
    for (auto [operand, number] : forwardUses)
      operand->set(values[number]);
    for (Operation *free : frees)
      buildFree(free);
    return success(isValid);
  }

private:
  /// An op without its regions.
  struct Header {
    uint32_t name;
    uint32_t origin;
    uint32_t properties;
    uint32_t attributes;
    /// A type and a value for each.
    ArrayRef<uint32_t> results;
    ArrayRef<uint32_t> operands;
    ArrayRef<uint32_t> successors;
    uint32_t regions;
  };

  uint32_t read() { return *next++; }

  ArrayRef<uint32_t> readList(size_t wordsEach = 1) {
    size_t size = read() * wordsEach;
    return {std::exchange(next, next + size), size};
  }

  /// The elements of a braced list are evaluated in order.
  Header readHeader() { return {read(), read(), read(), read(), readList(2), readList(), readList(), read()}; }

  Location locationOf(uint32_t origin) { return origin == NONE ? root->getLoc() : origins[origin].location; }

  Value &valueAt(uint32_t number) {
    values.resize(std::max<size_t>(values.size(), number + 1), undefined);
    return values[number];
  }

  OperationName nameAt(uint32_t item) {
    auto known = names.find(item);
    if (known == names.end())
      known = names.try_emplace(item, cast<StringAttr>(items.attribute(item)), root->getContext()).first;
    return known->second;
  }

  void setProperties(Operation *op, uint32_t item) {
    if (item != NONE)
      isValid &= succeeded(op->setPropertiesFromAttribute(items.attribute(item), [&] { return op->emitOpError(); }));
  }

  void setAttributes(Operation *op, uint32_t item) {
    auto attributes = cast_if_present<DictionaryAttr>(items.attribute(item));
    if (attributes || !op->getRawDictionaryAttrs().empty())
      op->setAttrs(attributes ? attributes : DictionaryAttr::get(op->getContext()));
  }

  /// Gives an op of the input its new properties and attributes.
  void update(Operation *op, const Header &header) {
    uint32_t sent = origins[header.origin].properties;
    if (header.properties != sent) {
      auto before = dyn_cast_if_present<DictionaryAttr>(items.attribute(sent));
      auto after = dyn_cast_if_present<DictionaryAttr>(items.attribute(header.properties));
      for (NamedAttribute entry : before ? before.getValue() : ArrayRef<NamedAttribute>())
        if (!after || !after.contains(entry.getName()))
          op->setInherentAttr(entry.getName(), nullptr);
      setProperties(op, header.properties);
    }
    setAttributes(op, header.attributes);
  }

  /// The op of the input that `header` is, taken out of its block; null if there is none.
  Operation *reuse(const Header &header, ArrayRef<Block *> successors) {
    Operation *op = header.origin == NONE ? nullptr : origins[header.origin].op;
    if (!op || op == root || op->getName() != nameAt(header.name) || op->getNumResults() != header.results.size() / 2 ||
        op->getNumRegions() != header.regions || op->getNumSuccessors() != successors.size())
      return nullptr;
    origins[header.origin].op = nullptr;
    op->remove();
    update(op, header);
    for (OpResult result : op->getResults())
      result.setType(items.type(header.results[2 * size_t(result.getResultNumber())]));
    for (auto [position, successor] : llvm::enumerate(successors))
      op->setSuccessor(successor, position);
    return op;
  }

  Operation *create(const Header &header, ArrayRef<Value> operands, ArrayRef<Block *> successors) {
    MLIRContext *context = root->getContext();
    Location location = locationOf(header.origin);
    OperationName name = nameAt(header.name);
    bool isFree = name.getStringRef() == "tenbuf.free";
    if (isFree)
      name = OperationName(UnrealizedConversionCastOp::getOperationName(), context);
    SmallVector<Type> types;
    for (ArrayRef<uint32_t> rest = header.results; !rest.empty(); rest = rest.drop_front(2))
      types.push_back(items.type(rest.front()));
    Operation *op = Operation::create(location, name, types, operands, DictionaryAttr::get(context),
                                      /*properties=*/nullptr, successors, header.regions);
    setProperties(op, header.properties);
    setAttributes(op, header.attributes);
    if (isFree)
      frees.push_back(op);
    if (isa<memref::AllocOp, memref::CopyOp>(op))
      memoryOps.push_back(op);
    return op;
  }

  void readOp(Block *block, ArrayRef<Block *> blocks) {
    Header header = readHeader();
    auto operands = llvm::map_to_vector(header.operands, [&](uint32_t number) { return valueAt(number); });
    auto successors = llvm::map_to_vector(header.successors, [&](uint32_t number) { return blocks[number]; });
    Operation *op = reuse(header, successors);
    if (op)
      op->setOperands(operands);
    else
      op = create(header, operands, successors);
    block->push_back(op);

    for (auto [operand, number] : llvm::zip_equal(op->getOpOperands(), header.operands))
      if (operand.get() == undefined)
        forwardUses.emplace_back(&operand, number);
    for (OpResult result : op->getResults())
      valueAt(header.results[2 * size_t(result.getResultNumber()) + 1]) = result;
    for (Region &region : op->getRegions())
      readRegion(region);
  }

  void readRegion(Region &region) {
    // Callers hold on to the body of a module.
    Block *body = region.getParentOp() == root && isModuleLike(root) ? &region.front() : nullptr;
    if (body)
      remains.emplaceBlock().getOperations().splice(remains.back().end(), body->getOperations());
    else
      remains.getBlocks().splice(remains.end(), region.getBlocks());

    SmallVector<Block *> blocks(read());
    for (Block *&block : blocks) {
      block = body ? body : &region.emplaceBlock();
      for (uint32_t left = read(); left > 0; --left) {
        Location location = locationOf(read());
        BlockArgument argument = block->addArgument(items.type(read()), location);
        valueAt(read()) = argument;
      }
    }
    for (Block *block : blocks)
      for (uint32_t left = read(); left > 0; --left)
        readOp(block, blocks);
  }

  /// Puts the op that its allocator frees with in the place of `standIn`.
  void buildFree(Operation *standIn) {
    OperationName allocator(standIn->getAttrOfType<StringAttr>("allocator"), root->getContext());
    OpBuilder builder(standIn);
    auto *model = allocator.getInterface<bufferization::AllocationOpInterface>();
    if (!model->buildDealloc(builder, standIn->getOperand(0))) {
      emitError(standIn->getLoc()) << "'" << allocator << "' does not say how to free this buffer";
      isValid = false;
    }
    standIn->erase();
  }

  Operation *root;
  const uint32_t *next;
  std::vector<Origin> origins;
  const Items &items;
  std::vector<Operation *> &memoryOps;
  DenseMap<uint32_t, OperationName> names;
  std::vector<Value> values;
  std::vector<std::pair<OpOperand *, uint32_t>> forwardUses;
  std::vector<Operation *> frees;
  bool isValid = true;
  /// The blocks of the input.
  Region remains;
  /// What stands for a value that is used before its definition.
  Value undefined = remains.emplaceBlock().addArgument(NoneType::get(root->getContext()), root->getLoc());
};

} // namespace

LogicalResult importOps(Operation *root, ArrayRef<uint32_t> words, std::vector<Origin> origins, const Items &items,
                        std::vector<Operation *> &memoryOps) {
  return Importer(root, words, std::move(origins), items, memoryOps).readRoot();
}

} // namespace tenbuf::detail
