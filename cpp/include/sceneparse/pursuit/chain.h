#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sceneparse/pursuit/camera.h"
#include "sceneparse/pursuit/evidence.h"
#include "sceneparse/pursuit/field.h"
#include "sceneparse/sampling/metropolis.h"

namespace sceneparse::pursuit {

/// One table size T, with P(Z | T).
struct Table {
  std::shared_ptr<const Field> field;
  double log_prior = 0;
  double log_normaliser = 0;  ///< Of the field. It does not cancel in a move between sizes.
};

/// P(T) P(W) P(Z | T). Within its cell an object stands anywhere alike, and its marks follow its `Shape`.
struct Prior {
  std::vector<Table> tables;
  CameraPrior camera;
  std::vector<Shape> shapes;
};

/// An object on the table.
struct Item {
  int category = 0;
  Point place;
  double size = 0;
  double aspect = 0;

  // What follows from those, given the table and the camera.
  int site = -1;
  bool seen = false;  ///< Whether its centre is in the photo. The rest is set only if so.
  Point centre;
  Point half;
  double stretch = 0;
  Footprint footprint;
};

/// A Markov chain on (T, W, Z) whose stationary distribution is the posterior.
///
/// Each round is three nested loops: Metropolis-Hastings moves on the table's size, some on the camera, and
/// within each of those, updates of the cells.
///
/// Answers pin objects to places in the photo, not on the table. So most moves of the table or camera hold
/// each seen object's box, and slide the object over the table beneath it. The answers' likelihood then
/// cancels. Of the thousands of sites nearly all are off and stay off, so a few Gibbs updates are joined by
/// moves that start from an object or an answer: births, deaths, shifts, resizes and swaps of category.
///
/// A `plain` chain has none of this: its objects stay put on the table, and its inner loop is a Gibbs sweep.
class Chain {
 public:
  /// The prior and the evidence must outlive the chain.
  Chain(const Prior& prior, const Evidence& evidence, RandomStream random, bool plain);

  /// Call after the evidence changes. The scene is kept, so the chain starts warm.
  void refresh();
  void round();

  [[nodiscard]] int table() const { return table_; }
  [[nodiscard]] const Camera& camera() const { return camera_; }
  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

 private:
  [[nodiscard]] const Field& field() const { return *prior_->tables[table_].field; }
  [[nodiscard]] double log_view_density(int table, const Camera& camera, const View& view) const;
  [[nodiscard]] double log_mark_density(const Item& item) const;
  [[nodiscard]] double log_birth_odds(const Item& item, int others) const;

  void project(Item& item, const Field& field, const View& view) const;
  [[nodiscard]] std::optional<double> slide(Item& item, const Field& field, const View& view) const;
  [[nodiscard]] Item new_item(int category, Point place);

  [[nodiscard]] double gain(const Item& item) const;
  void put(const Item& item);
  double lift(const Item& item);
  void erase(int index);

  void move_table();
  void move_camera();
  void zoom_about_corner(int table, double log_zoom);
  void try_view(int table, const Camera& camera, double log_jacobian, double held);
  void update_cells();
  void gibbs(int site);
  void birth();
  void death();
  void shift(int index);
  void resize(int index);
  void swap_category(int index);
  void try_replacing(int index, const Item& item, double log_jacobian);

  const Prior* prior_;
  const Evidence* evidence_;
  RandomStream random_;
  MetropolisHastings move_;
  bool plain_;

  int table_ = 0;
  Camera camera_{};
  View view_;
  std::vector<Item> items_;

  double log_view_density_ = 0;
  double field_energy_ = 0;  ///< sum_i weight_i g_i(Z).
  Occupancy occupancy_;
  Likelihood likelihood_;
  std::vector<Item> proposed_items_;
  Occupancy proposed_occupancy_;
};

}  // namespace sceneparse::pursuit
