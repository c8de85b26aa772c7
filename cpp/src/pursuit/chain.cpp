#include "sceneparse/pursuit/chain.h"

#include <cmath>
#include <limits>
#include <utility>

#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();
constexpr int kStartingViews = 400;
constexpr int kCameraMoves = 4;
constexpr int kAttempts = 4;
constexpr int kCellMoves = 20;
constexpr int kGibbsUpdates = 2;
constexpr double kHeldTableMoves = 0.6;
constexpr double kHeldCameraMoves = 0.85;
constexpr double kCornerMoves = 0.6;
constexpr double kHintedBirths = 0.6;

/// Steps of many lengths, since the posterior is wide before the first answer and narrow after the last.
double step_scale(RandomStream& random) { return 1.0 / (1 << random.below(4)); }

}  // namespace

Chain::Chain(const Prior& prior, const Evidence& evidence, RandomStream random, bool plain)
    : prior_(&prior), evidence_(&evidence), random_(random), plain_(plain) {
  // Start from a draw of the prior, resampled by how well it fits TableNet's outline.
  double best = kImpossible;
  for (int draw = 0; draw < kStartingViews; ++draw) {
    const int table = random_.below(static_cast<int>(prior.tables.size()));
    const Camera camera = prior.camera.sample(random_);
    const View view(camera, prior.tables[table].field->size(), evidence.frame());
    const double fit = view.valid() ? prior.tables[table].log_prior + evidence.of_table(view) : kImpossible;
    if (const double key = fit - std::log(random_.exponential()); key > best) {
      best = key;
      table_ = table;
      camera_ = camera;
      view_ = view;
    }
  }
  if (!view_.valid()) {
    reject("no camera of the prior sees the table");
  }
  log_view_density_ = log_view_density(table_, camera_, view_);
  refresh();
}

void Chain::refresh() {
  occupancy_.reset(field());
  likelihood_.reset(*evidence_);
  field_energy_ = 0;
  for (const Item& item : items_) {
    put(item);
  }
}

void Chain::round() {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    move_table();
  }
  for (int move = 0; move < kCameraMoves; ++move) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      move_camera();
    }
    update_cells();
  }
}

// Densities

double Chain::log_view_density(int table, const Camera& camera, const View& view) const {
  return prior_->tables[table].log_prior + prior_->camera.log_density(camera) + evidence_->of_table(view);
}

/// Without the normaliser, which changes only in a swap of category.
double Chain::log_mark_density(const Item& item) const {
  const Shape& shape = prior_->shapes[item.category];
  const double size = item.size / shape.size_deviation;
  const double aspect = item.aspect / shape.aspect_deviation;
  return -((size * size) + (aspect * aspect)) / 2;
}

/// log q(death of the item) - log q(its birth), with its density within its cell. The marks' prior cancels.
double Chain::log_birth_odds(const Item& item, int others) const {
  const Mesh& mesh = field().mesh();
  const double hinted = item.seen ? evidence_->hint_density(item.category, item.centre) * item.stretch : 0;
  const double per_site = ((1 - kHintedBirths) / field().sites()) +
                          (kHintedBirths * hinted * mesh.cell * mesh.cell / mesh.categories);
  return -std::log(per_site * (others + 1));
}

// Objects

/// Sets what follows from the item's place and marks.
void Chain::project(Item& item, const Field& field, const View& view) const {
  item.site = field.site(item.category, item.place);
  const auto usual = view.appearance(prior_->shapes[item.category], item.place);
  item.seen = usual.has_value();
  if (usual) {
    item.centre = usual->centre;
    item.half = usual->marked(item.size, item.aspect);
    item.stretch = usual->stretch;
    item.footprint = evidence_->annobits().footprint(item.category, view.box(item.centre, item.half));
  }
}

/// Sets the place and marks that give a seen item the same box in this view. Returns the Jacobian.
std::optional<double> Chain::slide(Item& item, const Field& field, const View& view) const {
  const Shape& shape = prior_->shapes[item.category];
  const auto place = view.place(shape, item.centre);
  const auto usual = place ? view.appearance(shape, *place) : std::nullopt;
  if (!place || !usual) {
    return std::nullopt;
  }
  const double wider = std::log(item.half.x / usual->half.x);
  const double taller = std::log(item.half.y / usual->half.y);
  item.place = *place;
  item.site = field.site(item.category, *place);
  item.size = (wider + taller) / 2;
  item.aspect = (wider - taller) / 2;
  item.footprint.category = item.category;
  return std::exchange(item.stretch, usual->stretch) / usual->stretch;
}

Item Chain::new_item(int category, Point place) {
  Item item;
  item.category = category;
  item.place = place;
  item.size = random_.normal(0, prior_->shapes[category].size_deviation);
  item.aspect = random_.normal(0, prior_->shapes[category].aspect_deviation);
  project(item, field(), view_);
  return item;
}

/// The change in the field's energy and the likelihood if the item were put down.
double Chain::gain(const Item& item) const {
  if (item.site < 0 || occupancy_.holds(item.site)) {
    return kImpossible;
  }
  return occupancy_.gain(item.site) + (item.seen ? likelihood_.gain(item.footprint, 1) : 0);
}

void Chain::put(const Item& item) {
  field_energy_ += occupancy_.gain(item.site);
  occupancy_.add(item.site);
  if (item.seen) {
    likelihood_.change(item.footprint, 1);
  }
}

/// Undoes `put`, and returns what `gain` would now say.
double Chain::lift(const Item& item) {
  occupancy_.remove(item.site);
  const double energy = occupancy_.gain(item.site);
  field_energy_ -= energy;
  return energy - (item.seen ? likelihood_.change(item.footprint, -1) : 0);
}

void Chain::erase(int index) {
  items_[index] = items_.back();
  items_.pop_back();
}

// The outer and middle loops

void Chain::move_table() {
  const int table = random_.below(static_cast<int>(prior_->tables.size()));
  const Point from = field().size();
  const Point to = prior_->tables[table].field->size();
  // A larger table from further away looks much the same.
  const double log_zoom = random_.bernoulli(0.5) ? std::log(to.x * to.y / (from.x * from.y)) / 2 : 0;
  if (!plain_ && random_.bernoulli(kCornerMoves)) {
    zoom_about_corner(table, random_.normal(log_zoom, 0.1));
  } else if (table != table_) {
    Camera camera = camera_;
    camera[kLogSpan] += log_zoom;
    try_view(table, camera, 0, kHeldTableMoves);
  }
}

void Chain::move_camera() {
  const double scale = step_scale(random_);
  if (!plain_ && random_.below(6) == 0) {
    zoom_about_corner(table_, random_.normal(0, scale * prior_->camera.spread(kLogSpan)));
    return;
  }
  Camera camera = camera_;
  for (int changed = random_.below(3); changed >= 0; --changed) {
    const int parameter = random_.below(kCameraParameters);
    camera[parameter] += random_.normal(0, scale * prior_->camera.spread(parameter));
  }
  try_view(table_, camera, 0, kHeldCameraMoves);
}

/// Moves the camera along its line to a corner of the table, so that two edges keep their place in the photo.
void Chain::zoom_about_corner(int table, double log_zoom) {
  const Point from = field().size();
  const Point to = prior_->tables[table].field->size();
  const Point stretch{.x = std::exp(log_zoom) * from.x / to.x, .y = std::exp(log_zoom) * from.y / to.y};
  Camera camera = camera_;
  camera[kLogSpan] += log_zoom;
  for (const auto& [parameter, factor] : {std::pair(kAlong, stretch.x), std::pair(kAcrossIt, stretch.y)}) {
    const double edge = random_.bernoulli(0.5) ? 0.5 : -0.5;
    camera[parameter] = edge + ((camera[parameter] - edge) * factor);
  }
  try_view(table, camera, std::log(stretch.x * stretch.y), kHeldCameraMoves);
}

/// Delayed acceptance (Christen and Fox, 2005): a move must pass a test on the table's outline, which is
/// cheap and stops most, and then one on the objects. `held` is the chance that they are held in the photo.
void Chain::try_view(int table, const Camera& camera, double log_jacobian, double held) {
  const Field& next = *prior_->tables[table].field;
  const View view(camera, next.size(), evidence_->frame());
  const double log_density = view.valid() ? log_view_density(table, camera, view) : kImpossible;
  if (!move_.accept(random_, log_density - log_view_density_, log_jacobian)) {
    return;
  }
  const bool hold = !plain_ && random_.bernoulli(held);
  // An object that is not held in the photo keeps its place relative to the table's edges.
  const Point growth{.x = next.size().x / field().size().x, .y = next.size().y / field().size().y};
  const double finer = std::pow(field().mesh().cell / next.mesh().cell, 2);
  double jacobian = 1;
  double energy = 0;
  double change =
      prior_->tables[table_].log_normaliser - prior_->tables[table].log_normaliser - field_energy_;
  proposed_items_ = items_;
  proposed_occupancy_.reset(next);
  for (Item& item : proposed_items_) {
    if (item.seen && hold) {
      change -= log_mark_density(item);
      const auto slid = slide(item, next, view);
      if (!slid) {
        return;
      }
      jacobian *= *slid * finer;
      change += log_mark_density(item);
    } else {
      item.place = {.x = item.place.x * growth.x, .y = item.place.y * growth.y};
      project(item, next, view);
      jacobian *= growth.x * growth.y * finer;
      if (item.seen && hold) {
        return;  // The move back would hold it in the photo, and so not return here.
      }
    }
    if (item.site < 0 || proposed_occupancy_.holds(item.site)) {
      return;
    }
    energy += proposed_occupancy_.gain(item.site);
    proposed_occupancy_.add(item.site);
  }

  const auto exchange = [&](const std::vector<Item>& from, const std::vector<Item>& to) {
    double sum = 0;
    for (int index = 0; !hold && index < std::ssize(from); ++index) {
      sum += from[index].seen ? likelihood_.change(from[index].footprint, -1) : 0;
      sum += to[index].seen ? likelihood_.change(to[index].footprint, 1) : 0;
    }
    return sum;
  };
  if (!move_.accept(random_, change + energy + exchange(items_, proposed_items_), std::log(jacobian))) {
    exchange(proposed_items_, items_);
    return;
  }
  table_ = table;
  camera_ = camera;
  view_ = view;
  log_view_density_ = log_density;
  field_energy_ = energy;
  std::swap(items_, proposed_items_);
  std::swap(occupancy_, proposed_occupancy_);
}

// The inner loop

void Chain::update_cells() {
  const int sites = field().sites();
  for (int update = 0; update < (plain_ ? sites : kGibbsUpdates); ++update) {
    gibbs(plain_ ? update : random_.below(sites));
  }
  for (int move = 0; !plain_ && move < kCellMoves; ++move) {
    const int kind = random_.below(12);
    const int index = random_.below(static_cast<int>(items_.size()));
    if (kind < 4) {
      birth();
    } else if (items_.empty()) {
      continue;
    } else if (kind < 8) {
      death();
    } else if (kind < 10) {
      shift(index);
    } else if (kind < 11) {
      resize(index);
    } else {
      swap_category(index);
    }
  }
}

/// Draws a site given all the others. An empty site's place and marks come from their prior.
void Chain::gibbs(int site) {
  const auto turns_on = [&](double log_odds) { return random_.uniform() * (1 + std::exp(-log_odds)) < 1; };
  if (occupancy_.holds(site)) {
    const auto index = static_cast<int>(std::ranges::find(items_, site, &Item::site) - items_.begin());
    if (turns_on(lift(items_[index]))) {
      put(items_[index]);
    } else {
      erase(index);
    }
  } else if (items_.size() < kMaxObjects) {
    const Mesh& mesh = field().mesh();
    const int row = site / mesh.columns;
    const Point place{.x = ((site % mesh.columns) + random_.uniform() - (mesh.columns / 2.0)) * mesh.cell,
                      .y = ((row % mesh.rows) + random_.uniform() - (mesh.rows / 2.0)) * mesh.cell};
    if (const Item item = new_item(row / mesh.rows, place); turns_on(gain(item))) {
      put(item);
      items_.push_back(item);
    }
  }
}

void Chain::birth() {
  const int category = random_.below(field().mesh().categories);
  std::optional<Point> place;
  if (!random_.bernoulli(kHintedBirths)) {
    const Point size = field().size();
    place = Point{.x = (random_.uniform() - 0.5) * size.x, .y = (random_.uniform() - 0.5) * size.y};
  } else if (const Point pixel = evidence_->draw_hint(category, random_); evidence_->frame().holds(pixel)) {
    place = view_.place(prior_->shapes[category], pixel);
  }
  if (!place || field().site(category, *place) < 0 || items_.size() == kMaxObjects) {
    return;
  }
  const Item item = new_item(category, *place);
  if (move_.accept(random_, gain(item), log_birth_odds(item, static_cast<int>(items_.size())))) {
    put(item);
    items_.push_back(item);
  }
}

void Chain::death() {
  const int count = static_cast<int>(items_.size());
  const int index = random_.below(count);
  const Item& item = items_[index];
  occupancy_.remove(item.site);
  const double loss = occupancy_.gain(item.site) - (item.seen ? likelihood_.gain(item.footprint, -1) : 0);
  occupancy_.add(item.site);
  if (move_.accept(random_, -loss, -log_birth_odds(item, count - 1))) {
    lift(item);
    erase(index);
  }
}

void Chain::shift(int index) {
  Item item = items_[index];
  const double step = 0.16 * step_scale(random_);
  item.place = {.x = random_.normal(item.place.x, step), .y = random_.normal(item.place.y, step)};
  project(item, field(), view_);
  try_replacing(index, item, 0);
}

void Chain::resize(int index) {
  Item item = items_[index];
  item.size += random_.normal(0, prior_->shapes[item.category].size_deviation);
  item.aspect += random_.normal(0, prior_->shapes[item.category].aspect_deviation);
  project(item, field(), view_);
  try_replacing(index, item, 0);
}

void Chain::swap_category(int index) {
  Item item = items_[index];
  item.category = random_.below(field().mesh().categories);
  if (!item.seen || item.category == items_[index].category) {
    return;
  }
  const Shape& before = prior_->shapes[items_[index].category];
  const Shape& after = prior_->shapes[item.category];
  const double narrower =
      before.size_deviation * before.aspect_deviation / (after.size_deviation * after.aspect_deviation);
  if (const auto jacobian = slide(item, field(), view_)) {
    try_replacing(index, item, std::log(*jacobian * narrower));
  }
}

void Chain::try_replacing(int index, const Item& item, double log_jacobian) {
  if (item.site < 0) {
    return;
  }
  Item& old = items_[index];
  const double before = lift(old) + log_mark_density(old);
  if (move_.accept(random_, gain(item) + log_mark_density(item) - before, log_jacobian)) {
    old = item;
  }
  put(old);
}

}  // namespace sceneparse::pursuit
