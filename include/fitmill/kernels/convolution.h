#pragma once

#include <cstdint>

#include "fitmill/kernels/matrix.h"

/// Convolutions, padded with zeros to keep their size, each fused with the pooling that follows.
/// `chosen` has an entry for each output, and tells the backward pass what the pooling picked.
namespace fitmill::kernels {

struct ConvolutionGradients {
  Out inputs;
  Out weight;
  float* bias;
};

/// Convolves rows of [fields, channels, width] along the fields, applies tanh, and keeps the
/// largest values along the fields, in falling order: [keep, filters, width].
struct FieldConvolution {
  size_t fields;
  size_t channels;
  size_t keep;
  /// [filters, taps * channels]
  In weight;
  const float* bias;
};

void convolve_fields(In in, const FieldConvolution& layer, Out out, Out chosen);
void convolve_fields_backward(In in, const FieldConvolution& layer, In out, In chosen, In gradients,
                              const ConvolutionGradients& result);

/// Convolves rows of [height, width, channels], applies ReLU, and keeps the largest of each 2 by 2
/// pixels: [height / 2, width / 2, filters], rounded up.
struct ImageConvolution {
  static constexpr size_t kSide = 3;
  size_t height;
  size_t width;
  size_t channels;
  /// [filters, kSide * kSide * channels]
  In weight;
  const float* bias;
};

void convolve_images(In in, const ImageConvolution& layer, Out out, uint8_t* chosen);
/// `result.inputs` may have no data, if it is not wanted.
void convolve_images_backward(In in, const ImageConvolution& layer, In out, const uint8_t* chosen,
                              In gradients, const ConvolutionGradients& result);

}  // namespace fitmill::kernels
