#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "sceneparse/pursuit/annocells.h"
#include "sceneparse/sampling/random.h"

namespace sceneparse::pursuit {

struct Point {
  double x = 0;
  double y = 0;
};

/// The photo's extent in the unit square, and its anchor: a point of it that is taken to show the table.
struct Frame {
  double width = 1;
  double height = 1;
  Point anchor{.x = 0.5, .y = 0.5};

  [[nodiscard]] bool holds(Point pixel) const {
    return pixel.x >= 0 && pixel.x < width && pixel.y >= 0 && pixel.y < height;
  }
};

/// A pinhole camera, described by what it sees at the anchor. A close-up, in which most of the table is cut
/// off, is then as easy to state as a view across a room.
enum CameraParameter : std::uint8_t {
  kAlong,      ///< The table point at the anchor, as a share of the table's length from its centre,
  kAcrossIt,   ///< and of its width.
  kYaw,        ///< Radians about the vertical; 0 looks along +y.
  kElevation,  ///< Radians by which the anchor's row is seen from above.
  kRoll,       ///< Radians about the optical axis.
  kLogFocal,   ///< Of the focal length over the photo's longer side.
  kLogSpan,    ///< Of the metres that the longer side covers at the anchor's depth.
  kCameraParameters
};
using Camera = std::array<double, kCameraParameters>;

/// A normal distribution cut to [low, high]. With low = high the parameter is fixed.
struct Range {
  double mean = 0;
  double deviation = 1;
  double low = 0;
  double high = 0;
};

/// P(W), with independent parameters.
class CameraPrior {
 public:
  explicit CameraPrior(const std::array<Range, kCameraParameters>& ranges);

  [[nodiscard]] Camera sample(RandomStream& random) const;
  /// Up to a constant.
  [[nodiscard]] double log_density(const Camera& camera) const;
  /// About how far a parameter varies.
  [[nodiscard]] double spread(int parameter) const;

 private:
  std::array<Range, kCameraParameters> ranges_;
};

/// A category's usual size, as an upright cylinder in metres. One object's box is the cylinder's, with its
/// width times exp(size + aspect) and its height times exp(size - aspect); these two marks are normal.
struct Shape {
  double diameter = 0;
  double height = 0;
  double size_deviation = 0;
  double aspect_deviation = 0;
};

/// How the usual object of a category looks at some place.
struct Appearance {
  Point centre;
  Point half;          ///< Half the width and height of its box.
  double stretch = 0;  ///< Image area over table area there: the Jacobian of the homography.

  /// `half` for an object with these marks.
  [[nodiscard]] Point marked(double size, double aspect) const {
    return {.x = half.x * std::exp(size + aspect), .y = half.y * std::exp(size - aspect)};
  }
};

/// A camera over a table that is centred on the origin of the plane z = 0.
class View {
 public:
  View() = default;
  View(const Camera& camera, Point table_size, const Frame& frame);

  /// False if the ray through the anchor misses the table's plane.
  [[nodiscard]] bool valid() const { return valid_; }

  /// Nothing if the centre of an object standing at `place` is outside the photo.
  [[nodiscard]] std::optional<Appearance> appearance(const Shape& shape, Point place) const;

  /// Where an object stands whose centre is seen at `pixel`; nothing if the ray never reaches that height.
  [[nodiscard]] std::optional<Point> place(const Shape& shape, Point pixel) const;

  /// The box of an object, cut to the photo.
  [[nodiscard]] Box box(Point centre, Point half) const;

  /// The 3 x 3 matrix, by rows, from (x, y, 1) in the plane z = `height` to the image times the depth.
  [[nodiscard]] std::array<double, 9> homography(double height) const;

  /// For each row of the finest annocells, the columns [first, end) whose centres lie on the table.
  [[nodiscard]] std::array<std::array<int, 2>, kFinest> table_annobits() const;

 private:
  using Vector = std::array<double, 3>;
  [[nodiscard]] Vector ray(Point pixel) const;

  Frame frame_;
  Point table_size_;
  Vector right_{}, down_{}, forward_{}, position_{};
  double focal_ = 1;
  bool valid_ = false;
};

}  // namespace sceneparse::pursuit
