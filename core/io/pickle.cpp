#include "core/io/pickle.hpp"

#include <bit>
#include <map>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/io/formats.hpp"

namespace lanescope {
namespace {

using Kind = Pickle::Kind;
using Node = Pickle::Node;

/// Enough for 500,000 parameters, which take 15 each.
constexpr std::size_t kMaxNodes = 8'000'000;

/// The stack machine of Python's pickletools, whose opcode names the comments give.
class Machine {
 public:
  Machine(std::string_view bytes, std::deque<Node>& nodes, std::deque<std::string>& global_names)
      : rest_(bytes), nodes_(nodes), global_names_(global_names) {}

  const Node* run() {
    if (!rest_.starts_with('\x80'))
      fail(
          "its pickle uses protocol 0 or 1; save it with pickle_protocol 2 to 5, as torch.save does by "
          "default");
    for (unsigned char code = 0; (code = take(1)[0]) != '.';) {
      if (!read_value(code) && !read_container(code)) read_other(code);
      if (std::max({nodes_.size(), stack_.size(), marks_.size(), memo_.size()}) > kMaxNodes)
        fail("its pickle holds over {} objects", format_integer(kMaxNodes));
    }
    return pop();
  }

 private:
  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail("its pickle is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t number(int bytes) { return little_endian(take(bytes)); }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  Node& push(Kind kind) { return *stack_.emplace_back(&nodes_.emplace_back(Node{kind})); }
  void push_text(int length_bytes) { push(Kind::text).text = take(number(length_bytes)); }

  void push_integer(std::string_view bytes, bool is_signed) {
    const std::size_t spare = bytes.empty() || !is_signed ? 0 : 64 - 8 * bytes.size();
    if (bytes.size() > 8) {
      push(Kind::other);
    } else {
      push_scalar(Kind::integer, static_cast<std::int64_t>(little_endian(bytes) << spare) >> spare);
    }
  }

  /// Shapes and strides repeat, so equal scalars share a node.
  void push_scalar(Kind kind, std::int64_t value) {
    Node*& node = scalars_[{kind, value}];
    if (node == nullptr) node = &nodes_.emplace_back(Node{kind, value});
    stack_.push_back(node);
  }

  void push_global(std::string_view module, std::string_view name) {
    push(Kind::global).text = global_names_.emplace_back(fmt::format("{:.200}.{:.200}", module, name));
  }

  std::vector<const Node*> pop_items(std::size_t count) {
    if (count > stack_.size()) fail("its pickle is damaged: the stack runs out");
    std::vector<const Node*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const Node*> pop_marked() {
    if (marks_.empty()) fail("its pickle is damaged: a mark is missing");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop_items(stack_.size() - mark);
  }

  const Node* pop() { return pop_items(1)[0]; }

  Node& top() {
    if (stack_.empty()) fail("its pickle is damaged: the stack runs out");
    return *stack_.back();
  }

  void push_sequence(std::vector<const Node*> items) { push(Kind::sequence).items = std::move(items); }
  void append(const std::vector<const Node*>& items) {
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void set_items(const std::vector<const Node*>& items) {
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) top().entries.emplace_back(items[i], items[i + 1]);
  }

  void push_call(const std::vector<const Node*>& parts) {
    Node& call = push(Kind::object);
    call.callable = parts[0];
    call.arguments = parts[1];
  }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("its pickle is damaged: it refers to nothing");
    stack_.push_back(found->second);
  }

  bool read_value(unsigned char code) {
    switch (code) {
      case 'G':  // BINFLOAT
        push_scalar(Kind::real, static_cast<std::int64_t>(std::byteswap(number(8))));
        break;
      case 'N': push_scalar(Kind::none, 0); break;            // NONE
      case 0x88: push_scalar(Kind::boolean, 1); break;        // NEWTRUE
      case 0x89: push_scalar(Kind::boolean, 0); break;        // NEWFALSE
      case 'K': push_integer(take(1), false); break;          // BININT1
      case 'M': push_integer(take(2), false); break;          // BININT2
      case 'J': push_integer(take(4), true); break;           // BININT
      case 0x8A: push_integer(take(number(1)), true); break;  // LONG1
      case 0x8B: push_integer(take(number(4)), true); break;  // LONG4
      case 'U':                                               // SHORT_BINSTRING
      case 'C':                                               // SHORT_BINBYTES
      case 0x8C: push_text(1); break;                         // SHORT_BINUNICODE
      case 'T':                                               // BINSTRING
      case 'B':                                               // BINBYTES
      case 'X': push_text(4); break;                          // BINUNICODE
      case 0x8D:                                              // BINUNICODE8
      case 0x8E:                                              // BINBYTES8
      case 0x96: push_text(8); break;                         // BYTEARRAY8
      case 'c': {                                             // GLOBAL
        const std::string_view module = line();
        push_global(module, line());
        break;
      }
      case 0x93: {  // STACK_GLOBAL
        const auto parts = pop_items(2);
        push_global(parts[0]->text, parts[1]->text);
        break;
      }
      default: return false;
    }
    return true;
  }

  bool read_container(unsigned char code) {
    switch (code) {
      case ')':                                                 // EMPTY_TUPLE
      case ']':                                                 // EMPTY_LIST
      case 0x8F: push(Kind::sequence); break;                   // EMPTY_SET
      case '}': push(Kind::object); break;                      // EMPTY_DICT
      case 0x85:                                                // TUPLE1
      case 0x86:                                                // TUPLE2
      case 0x87: push_sequence(pop_items(code - 0x84)); break;  // TUPLE3
      case 't':                                                 // TUPLE
      case 'l':                                                 // LIST
      case 0x91: push_sequence(pop_marked()); break;            // FROZENSET
      case 'a': append(pop_items(1)); break;                    // APPEND
      case 'e':                                                 // APPENDS
      case 0x90: append(pop_marked()); break;                   // ADDITEMS
      case 's': set_items(pop_items(2)); break;                 // SETITEM
      case 'u': set_items(pop_marked()); break;                 // SETITEMS
      case 'R':                                                 // REDUCE
      case 0x81: push_call(pop_items(2)); break;                // NEWOBJ
      case 0x92: push_call(pop_items(3)); break;                // NEWOBJ_EX
      case 'b': {                                               // BUILD
        const Node* state = pop();
        top().state = state;
        break;
      }
      case 'Q':  // BINPERSID
        push_sequence(pop_items(1));
        top().kind = Kind::persistent;
        break;
      default: return false;
    }
    return true;
  }

  void read_other(unsigned char code) {
    switch (code) {
      case 0x80: take(1); break;                              // PROTO
      case 0x95: take(8); break;                              // FRAME
      case '(': marks_.push_back(stack_.size()); break;       // MARK
      case '0': pop(); break;                                 // POP
      case '1': pop_marked(); break;                          // POP_MARK
      case 'q': memo_[number(1)] = &top(); break;             // BINPUT
      case 'r': memo_[number(4)] = &top(); break;             // LONG_BINPUT
      case 0x94: memo_.emplace(memo_.size(), &top()); break;  // MEMOIZE
      case 'h': recall(number(1)); break;                     // BINGET
      case 'j': recall(number(4)); break;                     // LONG_BINGET
      default: fail("its pickle uses the opcode 0x{:02X}, which is not supported", code);
    }
  }

  std::string_view rest_;
  std::deque<Node>& nodes_;
  std::deque<std::string>& global_names_;
  std::map<std::pair<Kind, std::int64_t>, Node*> scalars_;
  std::vector<Node*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Node*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes) : root_(Machine(bytes, nodes_, global_names_).run()) {}

}  // namespace lanescope
