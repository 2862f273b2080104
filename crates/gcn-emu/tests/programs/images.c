/* Images, which ROCr fills, copies and reads back with kernels of its own.  On RDNA these are
   LLVM's code for waves of 32.  */

#include "harness.h"

#include <hsa/hsa_ext_image.h>

#define GEOMETRY(name) HSA_EXT_IMAGE_GEOMETRY_##name
#define FORMAT(order, type) \
  ((hsa_ext_image_format_t){ HSA_EXT_IMAGE_CHANNEL_TYPE_##type, HSA_EXT_IMAGE_CHANNEL_ORDER_##order })

static hsa_ext_image_t
new_image (const hsa_ext_image_descriptor_t *descriptor)
{
  hsa_ext_image_data_info_t data;
  hsa_ext_image_t image;
  OK (hsa_ext_image_data_get_info (gpus[0].agent, descriptor, HSA_ACCESS_PERMISSION_RW, &data));
  uintptr_t start = (uintptr_t) vram_alloc (0, data.size + data.alignment);
  void *aligned = (void *) (start + -start % data.alignment);
  OK (hsa_ext_image_create (gpus[0].agent, descriptor, aligned, HSA_ACCESS_PERMISSION_RW, &image));
  return image;
}

/* Imports texels, copies all but the first column to another image, and exports those.  */
static void
move_texels (hsa_ext_image_geometry_t geometry, hsa_dim3_t size, size_t height, size_t depth,
             size_t layers)
{
  hsa_ext_image_descriptor_t descriptor
      = { geometry, size.x, height, depth, layers, FORMAT (RGBA, UNSIGNED_INT8) };
  hsa_ext_image_t first = new_image (&descriptor), second = new_image (&descriptor);
  uint32_t count = size.x * size.y * size.z;
  uint32_t *in = shared_alloc (4 * count), *out = shared_alloc (4 * count);
  for (uint32_t i = 0; i < count; i++)
    in[i] = 0x9e3779b9 * (i + 1);
  hsa_ext_image_region_t all = { { 0, 0, 0 }, size };
  hsa_ext_image_region_t part = { { 0, 0, 0 }, { size.x - 1, size.y, size.z } };
  OK (hsa_ext_image_import (gpus[0].agent, in, 0, 0, first, &all));
  OK (hsa_ext_image_copy (gpus[0].agent, first, &(hsa_dim3_t){ 1, 0, 0 }, second, &part.offset,
                          &part.range));
  OK (hsa_ext_image_export (gpus[0].agent, second, out, 0, 0, &part));
  for (uint32_t i = 0; i < count; i++)
    CHECK (i % size.x == 0 || out[i - i / size.x - 1] == in[i]);
}

static void
every_shape_keeps_its_texels (void)
{
  start ();
  move_texels (GEOMETRY (1D), (hsa_dim3_t){ 70, 1, 1 }, 0, 0, 0);
  move_texels (GEOMETRY (2D), (hsa_dim3_t){ 70, 3, 1 }, 3, 0, 0);
  move_texels (GEOMETRY (3D), (hsa_dim3_t){ 5, 3, 4 }, 3, 4, 0);
  move_texels (GEOMETRY (1DA), (hsa_dim3_t){ 5, 3, 1 }, 0, 0, 3);
  move_texels (GEOMETRY (2DA), (hsa_dim3_t){ 5, 3, 4 }, 3, 0, 4);
}

/* Fills an image with a colour, and compares the bytes of its last texel.  */
static void
expect_bytes (hsa_ext_image_format_t format, const void *colour, const void *bytes, size_t size)
{
  hsa_ext_image_descriptor_t descriptor = { GEOMETRY (2D), 3, 2, 0, 0, format };
  hsa_ext_image_t image = new_image (&descriptor);
  hsa_ext_image_region_t all = { { 0, 0, 0 }, { 3, 2, 1 } };
  char *out = shared_alloc (6 * size);
  OK (hsa_ext_image_clear (gpus[0].agent, image, colour, &all));
  OK (hsa_ext_image_export (gpus[0].agent, image, out, 0, 0, &all));
  CHECK (memcmp (out + 5 * size, bytes, size) == 0);
}

#define EXPECT(format, colour, type, ...) \
  expect_bytes (format, colour, (type[]){ __VA_ARGS__ }, sizeof (type[]){ __VA_ARGS__ })

static void
colours_take_their_formats (void)
{
  const float colour[] = { 0.25, -0.75, 2, 1 };
  const int32_t integers[] = { 100, -3, 7, 0 };
  start ();
  EXPECT (FORMAT (RGBA, UNORM_INT8), colour, uint8_t, 64, 0, 255, 255);
  EXPECT (FORMAT (BGRA, UNORM_INT8), colour, uint8_t, 255, 0, 64, 255);
  EXPECT (FORMAT (RG, SNORM_INT8), colour, int8_t, 32, -95);
  EXPECT (FORMAT (R, UNORM_INT16), colour, uint16_t, 16384);
  EXPECT (FORMAT (RGBA, HALF_FLOAT), colour, uint16_t, 0x3400, 0xba00, 0x4000, 0x3c00);
  EXPECT (FORMAT (R, FLOAT), colour, float, 0.25);
  EXPECT (FORMAT (RGBA, FLOAT), colour, float, 0.25, -0.75, 2, 1);
  EXPECT (FORMAT (R, UNSIGNED_INT8), integers, uint8_t, 100);
  EXPECT (FORMAT (RG, SIGNED_INT16), integers, int16_t, 100, -3);
  EXPECT (FORMAT (RG, SIGNED_INT32), integers, int32_t, 100, -3);
}

const struct test_case cases[] = {
  CASE (every_shape_keeps_its_texels),
  CASE (colours_take_their_formats),
  { NULL, NULL },
};
