#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <span>
#include <utility>

#include "sceneparse/graph/deadline.h"

namespace sceneparse::bindings {

namespace py = pybind11;

/// An argument converted, if need be, to a contiguous array of T.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> flat(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Hands a vector to numpy without copying it.
template <class Vector>
py::array_t<typename Vector::value_type> to_numpy(Vector values) {
  auto* owned = new Vector(std::move(values));
  const py::capsule owner(owned, [](void* pointer) { delete static_cast<Vector*>(pointer); });
  return py::array_t<typename Vector::value_type>(static_cast<py::ssize_t>(owned->size()), owned->data(),
                                                  owner);
}

/// A read-only array over memory that `owner` keeps alive.
template <class T>
py::array_t<T> view(std::span<const T> values, py::handle owner) {
  py::array_t<T> array(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

/// Releases the GIL while it lives, and lets Ctrl-C through. Use as a local, or in py::call_guard.
class LongCall {
  static void raise_signals() {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  py::gil_scoped_release release_;
  InterruptScope interrupts_{raise_signals};
};

}  // namespace sceneparse::bindings
