#include "core/io/zip_archive.hpp"

#include "core/base/error.hpp"

namespace lanescope {

std::vector<Tensor> read_npz(const std::vector<ZipEntry>& entries, const OpenOptions& options) {
  // numpy itself refuses headers of over 10,000 bytes.
  constexpr std::size_t kHeadBytes = 1 << 14;
  constexpr std::string_view kSuffix = ".npy";
  std::vector<Tensor> tensors;
  for (const ZipEntry& entry : entries) {
    if (!entry.name.ends_with(kSuffix)) continue;
    const std::string name = entry.name.substr(0, entry.name.size() - kSuffix.size());
    try {
      const std::string head = entry.head(kHeadBytes);
      if (!is_npy(head)) fail("it is not an .npy file");
      tensors.push_back(read_npy(head, entry.contents, name, options));
    } catch (const Error& error) {
      tensors.push_back(unreadable_tensor(name, error.what()));
    }
  }
  if (tensors.empty() && !entries.empty())
    fail("it is a ZIP archive with neither .npy files nor PyTorch's data.pkl");
  return tensors;
}

}  // namespace lanescope
