#include "sceneparse/pursuit/camera.h"

#include <cmath>
#include <limits>

#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

using Vector = std::array<double, 3>;

/// Nothing nearer to the camera than this, in metres, is seen.
constexpr double kNearest = 0.02;

double dot(const Vector& a, const Vector& b) { return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]); }

Vector blend(double s, const Vector& a, double t, const Vector& b) {
  return {(s * a[0]) + (t * b[0]), (s * a[1]) + (t * b[1]), (s * a[2]) + (t * b[2])};
}

/// Half the extent of a cylinder along a direction, times that direction's length.
double reach(const Shape& shape, const Vector& direction) {
  const double level = std::sqrt((direction[0] * direction[0]) + (direction[1] * direction[1]));
  return ((shape.diameter * level) + (shape.height * std::abs(direction[2]))) / 2;
}

}  // namespace

CameraPrior::CameraPrior(const std::array<Range, kCameraParameters>& ranges) : ranges_(ranges) {
  for (int k = 0; k < kCameraParameters; ++k) {
    const Range& range = ranges[k];
    const bool valid = range.low <= range.mean && range.mean <= range.high && range.deviation > 0;
    if (!valid || !std::isfinite(range.high - range.low)) {
      reject("camera parameter ", k, " needs finite low <= mean <= high and a deviation above 0");
    }
  }
}

Camera CameraPrior::sample(RandomStream& random) const {
  Camera camera{};
  for (int k = 0; k < kCameraParameters; ++k) {
    const Range& range = ranges_[k];
    const double low = std::max(range.low, range.mean - (8 * range.deviation));
    const double high = std::min(range.high, range.mean + (8 * range.deviation));
    for (bool kept = false; !kept;) {
      camera[k] = random.uniform(low, high);
      const double z = (camera[k] - range.mean) / range.deviation;
      kept = random.exponential() >= z * z / 2;
    }
  }
  return camera;
}

double CameraPrior::log_density(const Camera& camera) const {
  double sum = 0;
  for (int k = 0; k < kCameraParameters; ++k) {
    const Range& range = ranges_[k];
    if (camera[k] < range.low || camera[k] > range.high) {
      return -std::numeric_limits<double>::infinity();
    }
    const double z = (camera[k] - range.mean) / range.deviation;
    sum -= z * z / 2;
  }
  return sum;
}

double CameraPrior::spread(int parameter) const {
  const Range& range = ranges_[parameter];
  return std::min(range.deviation, (range.high - range.low) / 3);
}

View::View(const Camera& camera, Point table_size, const Frame& frame)
    : frame_(frame), table_size_(table_size), focal_(std::exp(camera[kLogFocal])) {
  const double pitch = camera[kElevation] - std::atan((frame.anchor.y - (frame.height / 2)) / focal_);
  const Vector up = {0, 0, 1};
  const Vector side = {std::cos(camera[kYaw]), std::sin(camera[kYaw]), 0};
  const Vector ahead = {-side[1], side[0], 0};
  const Vector below = blend(-std::sin(pitch), ahead, -std::cos(pitch), up);
  forward_ = blend(std::cos(pitch), ahead, -std::sin(pitch), up);
  right_ = blend(std::cos(camera[kRoll]), side, std::sin(camera[kRoll]), below);
  down_ = blend(-std::sin(camera[kRoll]), side, std::cos(camera[kRoll]), below);
  const Vector target = {camera[kAlong] * table_size.x, camera[kAcrossIt] * table_size.y, 0};
  position_ = blend(1, target, -focal_ * std::exp(camera[kLogSpan]), ray(frame.anchor));
  valid_ = position_[2] > 0;
}

View::Vector View::ray(Point pixel) const {
  const Vector aside = blend(pixel.x - (frame_.width / 2), right_, pixel.y - (frame_.height / 2), down_);
  return blend(1, forward_, 1 / focal_, aside);
}

std::optional<Appearance> View::appearance(const Shape& shape, Point place) const {
  const Vector offset = blend(1, {place.x, place.y, shape.height / 2}, -1, position_);
  const double depth = dot(offset, forward_);
  if (depth < kNearest) {
    return std::nullopt;
  }
  const double nearness = 1 / depth;
  const Point slope{.x = dot(offset, right_) * nearness, .y = dot(offset, down_) * nearness};
  const Point centre{.x = (frame_.width / 2) + (focal_ * slope.x),
                     .y = (frame_.height / 2) + (focal_ * slope.y)};
  if (!frame_.holds(centre)) {
    return std::nullopt;
  }
  const double scale = focal_ * nearness;
  return Appearance{.centre = centre,
                    .half = {.x = scale * reach(shape, blend(1, right_, -slope.x, forward_)),
                             .y = scale * reach(shape, blend(1, down_, -slope.y, forward_))},
                    .stretch = scale * scale * nearness * std::abs(offset[2])};
}

std::optional<Point> View::place(const Shape& shape, Point pixel) const {
  const Vector direction = ray(pixel);
  const double depth = ((shape.height / 2) - position_[2]) / direction[2];
  if (!std::isfinite(depth) || depth < kNearest) {
    return std::nullopt;
  }
  return Point{.x = position_[0] + (depth * direction[0]), .y = position_[1] + (depth * direction[1])};
}

Box View::box(Point centre, Point half) const {
  return {.x0 = std::max(centre.x - half.x, 0.0),
          .y0 = std::max(centre.y - half.y, 0.0),
          .x1 = std::min(centre.x + half.x, frame_.width),
          .y1 = std::min(centre.y + half.y, frame_.height)};
}

std::array<double, 9> View::homography(double height) const {
  const Vector origin = blend(1, {0, 0, height}, -1, position_);
  const Vector u = blend(focal_, right_, frame_.width / 2, forward_);
  const Vector v = blend(focal_, down_, frame_.height / 2, forward_);
  return {u[0],        u[1],        dot(u, origin),       v[0], v[1], dot(v, origin),
          forward_[0], forward_[1], dot(forward_, origin)};
}

std::array<std::array<int, 2>, kFinest> View::table_annobits() const {
  // Each edge of the table spans a plane with the camera, and a ray meets the table if it passes on the inner
  // side of all four. That is linear in the row and the column.
  const double above = position_[2];
  const std::array<Vector, 4> inward = {{{-above, 0, position_[0] - (table_size_.x / 2)},
                                         {above, 0, -position_[0] - (table_size_.x / 2)},
                                         {0, -above, position_[1] - (table_size_.y / 2)},
                                         {0, above, -position_[1] - (table_size_.y / 2)}}};
  const Vector first_centre = ray({.x = 2 * kFinestStep, .y = 2 * kFinestStep});
  std::array<std::array<int, 2>, kFinest> rows{};
  rows.fill({0, kFinest});
  for (const Vector& normal : inward) {
    const double slope = dot(normal, right_) * kFinestStep / focal_;
    const double per_column = std::copysign(std::max(std::abs(slope), 1e-12), slope);
    const double start = -dot(normal, first_centre) / per_column;
    const double per_row = -dot(normal, down_) * kFinestStep / focal_ / per_column;
    for (int row = 0; row < kFinest; ++row) {
      const int past = static_cast<int>(std::clamp(start + (row * per_row) + 1, 0.0, double{kFinest}));
      auto& [first, end] = rows[row];
      first = per_column > 0 ? std::max(first, past) : first;
      end = std::max(per_column > 0 ? end : std::min(end, past), first);
    }
  }
  return rows;
}

}  // namespace sceneparse::pursuit
