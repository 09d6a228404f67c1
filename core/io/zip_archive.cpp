#include "core/io/zip_archive.hpp"

#include <unistd.h>
#include <zip.h>

#include <cstring>
#include <map>
#include <mutex>

#include "core/base/text.hpp"

namespace lanescope {
namespace {

/// Larger entries are inflated into a temporary file, so that they take no memory beyond a mapping.
constexpr std::int64_t kMaxInMemory = std::int64_t{64} << 20;
constexpr std::size_t kChunk = std::size_t{1} << 20;

/// libzip over mapped memory. It does not tell where an entry's data lies, but its reads show it.
class Archive {
 public:
  explicit Archive(Bytes file) : file_(std::move(file)) {
    zip_error_init(&error_);
    zip_source_t* source = zip_source_function_create(serve, this, &error_);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error_));
    if (zip_) return;
    zip_source_free(source);
    const std::string cause = zip_error_strerror(&error_);
    zip_error_fini(&error_);
    fail("the ZIP archive is truncated or damaged ({})", cause);
  }

  zip_t* get() const { return zip_.get(); }

  std::string head(zip_uint64_t index, std::size_t count) {
    const std::scoped_lock lock(mutex_);
    std::string text(count, 0);
    text.resize(read(open(index, 0).get(), text.data(), count));
    return text;
  }

  Bytes load(const zip_stat_t& entry) {
    const std::scoped_lock lock(mutex_);
    if (entry.size == 0) return {};
    if (entry.comp_method == ZIP_CM_STORE) return in_place(entry);
    auto& [data, owner] = inflated_[entry.index];
    Bytes bytes{data, owner.lock()};
    if (!bytes.owner) {
      latest_.reset();
      bytes = inflate(entry);
      data = bytes.data;
      owner = bytes.owner;
    }
    latest_ = bytes.owner;
    return bytes;
  }

 private:
  using File = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    Archive& self = *static_cast<Archive*>(state);
    const std::span<const std::byte> file = self.file_.data;
    switch (command) {
      case ZIP_SOURCE_READ:
        length = std::min<zip_uint64_t>(length, file.size() - self.position_);
        std::memcpy(data, file.data() + self.position_, length);
        self.position_ += length;
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to =
            zip_source_seek_compute_offset(self.position_, file.size(), data, length, &self.error_);
        if (to >= 0) self.position_ = to;
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(self.position_);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error_, data, length);
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      default: return 0;
    }
  }

  File open(zip_uint64_t index, zip_flags_t flags) const {
    File file(zip_fopen_index(get(), index, flags), zip_fclose);
    if (!file) fail("cannot read it from the ZIP archive: {}", zip_strerror(get()));
    return file;
  }

  static std::size_t read(zip_file_t* file, void* to, std::size_t count) {
    const zip_int64_t done = zip_fread(file, to, count);
    if (done < 0) fail("the ZIP archive is damaged ({})", zip_file_strerror(file));
    return done;
  }

  Bytes in_place(const zip_stat_t& entry) {
    auto [start, is_new] = starts_.try_emplace(entry.index, file_.data.size());
    char first = 0;
    if (is_new && read(open(entry.index, ZIP_FL_COMPRESSED).get(), &first, 1) == 1)
      start->second = position_ - 1;
    if (entry.size > file_.data.size() - start->second)
      fail("the ZIP archive is truncated inside {}", entry.name);
    return {file_.data.subspan(start->second, entry.size), file_.owner};
  }

  /// Reads to the end, where libzip checks the CRC.
  template <class Take>
  void stream(const zip_stat_t& entry, Take take) const {
    const File file = open(entry.index, 0);
    std::vector<std::byte> chunk(std::min<std::size_t>(kChunk, entry.size));
    std::size_t total = 0;
    while (const std::size_t count = read(file.get(), chunk.data(), chunk.size())) {
      if ((total += count) > entry.size) break;
      take(std::span(chunk).first(count));
    }
    if (total != entry.size) fail("the ZIP archive is damaged: {} is not of its stated size", entry.name);
  }

  Bytes inflate(const zip_stat_t& entry) const {
    if (entry.size <= kMaxInMemory) {
      const auto bytes = std::make_shared<std::vector<std::byte>>();
      bytes->reserve(entry.size);
      stream(entry, [&](auto chunk) { bytes->insert(bytes->end(), chunk.begin(), chunk.end()); });
      return {*bytes, bytes};
    }
    const char* directory = std::getenv("TMPDIR");
    std::string path = fmt::format("{}/lanescope-XXXXXX", directory ? directory : "/tmp");
    const auto make_capacity_error = [&] {
      fail("cannot inflate {} into {}; set TMPDIR to a directory with enough free space",
           format_bytes(static_cast<double>(entry.size)), path);
    };
    const Descriptor temporary{::mkstemp(path.data())};
    if (temporary.number < 0) make_capacity_error();
    ::unlink(path.c_str());
    stream(entry, [&](auto chunk) {
      if (::write(temporary.number, chunk.data(), chunk.size()) != std::ssize(chunk)) make_capacity_error();
    });
    return std::make_shared<MappedFile>(temporary)->bytes();
  }

  Bytes file_;
  zip_uint64_t position_ = 0;
  zip_error_t error_{};
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
  std::mutex mutex_;
  std::map<zip_uint64_t, std::size_t> starts_;
  /// An inflated entry lives while someone holds it, or until the next is loaded.
  std::map<zip_uint64_t, std::pair<std::span<const std::byte>, std::weak_ptr<const void>>> inflated_;
  std::shared_ptr<const void> latest_;
};

}  // namespace

bool is_zip(std::string_view file) {
  return file.starts_with("PK\x03\x04") || file.starts_with("PK\x05\x06");
}

std::vector<ZipEntry> read_zip(const Bytes& file) {
  const auto archive = std::make_shared<Archive>(file);
  std::vector<ZipEntry> entries;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive->get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive->get(), index, 0, &entry) != 0 || !std::in_range<std::int64_t>(entry.size))
      fail("the ZIP archive's directory is damaged");
    if (std::string_view(entry.name).ends_with('/')) continue;
    entries.push_back({entry.name,
                       {static_cast<std::int64_t>(entry.size),
                        [archive, entry] { return archive->load(entry); }, entry.comp_method != ZIP_CM_STORE},
                       [archive, index](std::size_t count) { return archive->head(index, count); }});
  }
  return entries;
}

}  // namespace lanescope
