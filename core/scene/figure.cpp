#include "core/scene/figure.hpp"

#include <algorithm>
#include <numeric>

namespace lanescope {
namespace {

constexpr double kMargin = 14;
constexpr double kGap = 18;

Camera get_camera(const Frame& frame, const Pane& pane) {
  const auto found = frame.cameras.find(pane.camera);
  return found == frame.cameras.end() ? pane.home : found->second;
}

Rect rect_in(const Viewport& view, const Cell& cell) {
  return {view.get_x(static_cast<double>(cell.column)), view.get_y(static_cast<double>(cell.row)),
          view.cell_width, view.cell_height};
}

}  // namespace

void Figure::add_row(double weight) { row_weights_.push_back(weight); }

int Figure::add(std::shared_ptr<const Pane> pane, double weight) {
  if (row_weights_.empty()) add_row();
  panes_.push_back({std::move(pane), row_weights_.size() - 1, weight});
  return pane_count() - 1;
}

bool Figure::contains(const Cell& cell) const {
  return cell.pane >= 0 && cell.pane < pane_count() && cell.row >= 0 && cell.row < pane(cell.pane).rows &&
         cell.column >= 0 && cell.column < pane(cell.pane).columns;
}

std::vector<Rect> Figure::slots_in(const Frame& frame) const {
  std::vector<Rect> rects(panes_.size());
  double weight_left = std::accumulate(row_weights_.begin(), row_weights_.end(), 0.0);
  double y = kMargin - 4;
  for (std::size_t row = 0, first = 0; row < row_weights_.size(); ++row) {
    std::size_t end = first;
    double weights = 0;
    while (end < panes_.size() && panes_[end].row == row) weights += panes_[end++].weight;
    const double width = frame.width - 2 * kMargin - kGap * (static_cast<double>(end - first) - 1);
    const double fraction = std::floor((frame.height - 14 - y) * row_weights_[row] / weight_left);
    double x = kMargin;
    double used = 0;
    for (; first < end; ++first) {
      const Pane& placed = *panes_[first].pane;
      rects[first] = {std::floor(x), y, std::floor(width * panes_[first].weight / weights), fraction - 4};
      x += rects[first].width + kGap;
      // A zoomed pane fills its share; one that fits leaves the rest to the rows below.
      used = std::max(used, get_camera(frame, placed).zoom > 1
                                ? fraction
                                : std::ceil(placed.useful_height(rects[first].width)) + kGap);
    }
    y += std::min(fraction, used);
    weight_left -= row_weights_[row];
  }
  return rects;
}

Viewport Figure::viewport(const Frame& frame, int index) const {
  return pane(index).viewport(slots_in(frame)[index], get_camera(frame, pane(index)));
}

Scene Figure::draw(const Frame& frame, Backend& backend) const {
  const Theme& theme = Theme::of(frame.dark);
  Scene scene{frame.width, frame.height, theme.background};
  const std::vector<Rect> rects = slots_in(frame);
  for (int i = 0; i < pane_count(); ++i)
    pane(i).draw(scene, rects[i], get_camera(frame, pane(i)), theme, backend);
  return scene;
}

void Figure::draw_selection(Scene& scene, const Frame& frame, const Cell& cell,
                            const std::vector<Cell>& links) const {
  for (int i = 0; i < pane_count(); ++i) {
    const Viewport view = viewport(frame, i);
    const auto outline = [&](const Cell& marked, double width) {
      if (marked.pane != i) return;
      Rect rect = rect_in(view, marked);
      const Point grow{std::max(5 - rect.width, 0.0), std::max(5 - rect.height, 0.0)};
      rect = {rect.x - grow.x / 2, rect.y - grow.y / 2, rect.width + grow.x, rect.height + grow.y};
      if (rect.right() < view.area.x || rect.x > view.area.right() || rect.bottom() < view.area.y ||
          rect.y > view.area.bottom())
        return;
      scene.add(Box{rect, 0, 0xFFFFFFFF, width + 2});
      scene.add(Box{rect, 0, 0xFF10141A, width});
    };
    scene.add(Clip{Rect{view.area.x - 2, view.area.y - 2, view.area.width + 4, view.area.height + 4}});
    for (const Cell& link : links) outline(link, 1.5);
    outline(cell, 2.5);
  }
  scene.add(Clip{});
}

std::optional<Cell> Figure::cell_at(const Frame& frame, Point point) const {
  for (int i = 0; i < pane_count(); ++i) {
    const Viewport view = viewport(frame, i);
    if (!view.area.contains(point)) continue;
    const Cell cell{i, static_cast<std::int64_t>(view.row_at(point.y)),
                    static_cast<std::int64_t>(view.column_at(point.x))};
    if (contains(cell)) return cell;
  }
  return {};
}

Rect Figure::get_rect(const Frame& frame, const Cell& cell) const {
  return rect_in(viewport(frame, cell.pane), cell);
}

void Figure::move_camera(Frame& frame, Point point, double zoom, Point shift) const {
  const std::vector<Rect> rects = slots_in(frame);
  const auto slot = std::ranges::find_if(rects, [&](const Rect& rect) { return rect.contains(point); });
  if (slot == rects.end()) return;
  const int index = static_cast<int>(slot - rects.begin());
  const Pane& target = pane(index);
  const Viewport before = viewport(frame, index);
  Camera& camera = frame.cameras.try_emplace(target.camera, target.home).first->second;
  const double limit = target.max_zoom(*slot);
  camera.zoom = std::clamp(std::min(camera.zoom, limit) * zoom, 1.0, limit);
  const Viewport after = viewport(frame, index);
  const Point middle{after.area.x + after.area.width / 2, after.area.y + after.area.height / 2};
  camera.centre = {(before.column_at(point.x) + (middle.x - point.x - shift.x) / after.cell_width) /
                       static_cast<double>(target.columns),
                   (before.row_at(point.y) + (middle.y - point.y - shift.y) / after.cell_height) /
                       static_cast<double>(target.rows)};
}

void Figure::reveal(Frame& frame, const Cell& cell) const {
  const Viewport view = viewport(frame, cell.pane);
  const Rect rect = rect_in(view, cell);
  move_camera(frame, {view.area.x, view.area.y}, 1,
              {std::max(view.area.x - rect.x, 0.0) + std::min(view.area.right() - rect.right(), 0.0),
               std::max(view.area.y - rect.y, 0.0) + std::min(view.area.bottom() - rect.bottom(), 0.0)});
}

}  // namespace lanescope
