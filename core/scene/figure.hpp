#pragma once

#include <map>

#include "core/scene/pane.hpp"

namespace lanescope {

/// A cell of a figure's pane. Panes are numbered in the order in which they were added.
struct Cell {
  int pane = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;
  bool operator==(const Cell&) const = default;
};

/// A row of bits, highest first, with some of them picked out.
struct BitRow {
  struct Field {
    std::uint64_t mask = 0;
    Color color = 0;
  };
  std::string label;
  std::uint64_t bits = 0;
  int width = 0;
  std::vector<Field> fields;
  std::string note;
};

/// What there is to say about a cell, and the cells elsewhere that belong with it.
struct Inspection {
  std::string title;
  std::vector<std::pair<std::string, std::string>> lines;
  std::vector<BitRow> bit_rows;
  std::vector<Cell> links;
};

/// All that a picture depends on besides the figure.
struct Frame {
  double width = 1100;
  double height = 720;
  bool dark = false;
  std::map<int, Camera> cameras;
};

/// The picture of a result: rows of panes. Only `draw` needs the backend; the rest is safe on any thread.
class Figure {
 public:
  /// Starts a row of panes, with this fraction of the height.
  void add_row(double weight = 1);
  /// Adds a pane to the last row, with this fraction of its width, and returns its number.
  int add(std::shared_ptr<const Pane> pane, double weight = 1);

  std::function<Inspection(const Cell&)> inspect;
  /// Whether the figure itself explains the pinned cell, so that its inspector would only cover that.
  bool explains_pinned_cell = false;

  int pane_count() const { return static_cast<int>(panes_.size()); }
  const Pane& pane(int index) const { return *panes_.at(index).pane; }
  bool contains(const Cell& cell) const;

  Scene draw(const Frame& frame, Backend& backend) const;
  /// Outlines a cell and those linked to it.
  void draw_selection(Scene& scene, const Frame& frame, const Cell& cell,
                      const std::vector<Cell>& links) const;

  std::optional<Cell> cell_at(const Frame& frame, Point point) const;
  Rect get_rect(const Frame& frame, const Cell& cell) const;

  /// Zooms the pane under `point`, keeping the cell there in place, and then moves it by `shift` pixels.
  void move_camera(Frame& frame, Point point, double zoom, Point shift) const;
  /// Pans just far enough to show a cell.
  void reveal(Frame& frame, const Cell& cell) const;

 private:
  struct Positioned {
    std::shared_ptr<const Pane> pane;
    std::size_t row;
    double weight;
  };

  std::vector<Rect> slots_in(const Frame& frame) const;
  Viewport viewport(const Frame& frame, int index) const;

  std::vector<double> row_weights_;
  std::vector<Positioned> panes_;
};

}  // namespace lanescope
