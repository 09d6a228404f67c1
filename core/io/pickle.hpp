#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace lanescope {

/// A pickle as plain data. A call is only written down: nothing is imported, looked up or run.
class Pickle {
 public:
  enum class Kind : std::uint8_t {
    other,
    none,
    boolean,
    integer,
    real,
    text,
    global,
    sequence,
    object,
    persistent
  };

  struct Node {
    Kind kind = Kind::other;
    /// An integer, a boolean, or the bits of a real.
    std::int64_t integer = 0;
    /// A string, or a global as "module.name".
    std::string_view text;
    /// The elements of a list or tuple, or a persistent id.
    std::vector<const Node*> items;
    /// The keys and values of a dict, which is an object without a callable.
    std::vector<std::pair<const Node*, const Node*>> entries;
    const Node* callable = nullptr;
    const Node* arguments = nullptr;
    const Node* state = nullptr;
  };

  /// Reads protocols 2 to 5. Nodes may be shared, and may form cycles. `bytes` must outlive the pickle.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  std::deque<std::string> global_names_;
  const Node* root_ = nullptr;
};

}  // namespace lanescope
