// Prints the registered operator's definition, then answers each call on standard input.
// Every answer is one line of JSON. See tests/cann/operators.py.
#include <cinttypes>
#include <cstdio>

#include "register/op_def_registry.h"

namespace stand_in {

#define X(name) #name,
constexpr const char* kTypeNames[] = {STAND_IN_TYPES(X)};
#undef X

inline bool read(int64_t& number) { return std::scanf("%" SCNd64, &number) == 1; }

inline std::vector<int64_t> read_list() {
  int64_t count = 0;
  read(count);
  std::vector<int64_t> items(count);
  for (int64_t& item : items) read(item);
  return items;
}

inline void print(const char* title, const std::deque<ops::OpParamDef>& parameters) {
  std::printf(", \"%s\": {", title);
  for (const auto& it : parameters) {
    std::printf("%s\"%s\": {\"has_values\": %d, \"formats\": %zu, \"types\": \"", &it == &parameters[0] ? "" : ", ",
                it.name.c_str(), it.has_values, it.formats.size());
    for (const ge::DataType type : it.types) std::printf("%s ", kTypeNames[type]);
    std::printf("\"}");
  }
  std::printf("}");
}

inline void describe(const ops::OpDef& op) {
  std::printf("{\"type\": \"%s\", \"chip\": \"%s\"", op.type_name.c_str(), op.core.chip.c_str());
  print("inputs", op.inputs);
  print("outputs", op.outputs);
  std::printf(", \"attributes\": {");
  for (const auto& it : op.attributes) {
    std::printf("%s\"%s\": %" PRId64, &it == &op.attributes[0] ? "" : ", ", it.name.c_str(), it.preset);
  }
  std::printf("}}\n");
}

inline void answer(const ops::OpDef& op, const gert::Call& call, fe::PlatFormInfos platform) {
  gert::InferDataTypeContext types{call.inputs};
  op.infer_type(&types);
  std::printf("{\"type\": \"%s\"", kTypeNames[types.output]);

  gert::InferShapeContext shapes;
  static_cast<gert::Call&>(shapes) = call;
  if (op.infer_shape(&shapes) == ge::GRAPH_SUCCESS) {
    std::printf(", \"shape\": [");
    for (const int64_t& it : shapes.output.dims) std::printf("%s%" PRId64, &it == &shapes.output.dims[0] ? "" : ", ", it);
    std::printf("]");
  }

  gert::TilingContext tiling;
  static_cast<gert::Call&>(tiling) = call;
  tiling.platform = platform;
  if (op.core.tiling(&tiling) == ge::GRAPH_SUCCESS) {
    std::printf(", \"key\": %" PRIu64 ", \"blocks\": %u, \"workspace\": %zu, \"simt_ub_bytes\": %u, \"tiling\": \"",
                tiling.key, tiling.blocks, tiling.workspace, tiling.simt_ub_bytes);
    for (const unsigned char byte : tiling.data) std::printf("%02x", byte);
    std::printf("\"");
  }
  std::printf("}\n");
}

}  // namespace stand_in

int main() {
  using namespace stand_in;
  const ops::OpDef op = ops::registered();
  describe(op);
  for (int64_t cores, ub_bytes; std::fflush(stdout), read(cores) && read(ub_bytes) && read(stand_in_cache_line);) {
    gert::Call call;
    for (size_t input = 0; input < op.inputs.size(); ++input) {
      int64_t type = 0;
      read(type);
      const std::vector<int64_t> shape = read_list(), values = read_list();
      call.inputs.push_back({{{shape}}, {ge::DataType(type)}, {values}});
    }
    call.attributes.values = read_list();
    answer(op, call, {uint32_t(cores), uint64_t(ub_bytes)});
  }
}
