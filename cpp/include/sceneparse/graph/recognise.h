#pragma once

#include <span>

#include "sceneparse/graph/builder.h"

namespace sceneparse {

/// Adds dense tables, one for each scope, as `GraphBuilder::add_tables` does, but each as the fastest kind of
/// factor that has exactly its values: a unary, Potts, label-to-switch or sparse table. A label-to-switch
/// factor lists its switch last, so with `keep_order` tables that list it first stay dense.
void add_recognised(GraphBuilder& builder, std::span<const int> scopes, int arity,
                    std::span<const double> tables, bool keep_order = false);

}  // namespace sceneparse
