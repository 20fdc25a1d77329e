// Writes a RealSense recording in which every pixel says which frame and which place it is from.
//
//   write_bag OUT.bag K1
//
// Colour is BGR, with red the frame's number, green x / 2 and blue y. Depth is a wall at 8000 + 10 * number, in
// tenths of a millimetre, from a sensor of half the size whose left tenth has no reading. Every fourth frame
// has no colour.
#include <librealsense2/rs.h>
#include <librealsense2/h/rs_internal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WIDTH = 320, HEIGHT = 240, FRAMES = 40 };
static rs2_error *error;

static void check(void) {
  if (error) {
    fprintf(stderr, "%s: %s\n", rs2_get_failed_function(error), rs2_get_error_message(error));
    exit(1);
  }
}

static void ignore(rs2_frame *frame, void *user) { rs2_release_frame(frame); }

static rs2_sensor *start(rs2_device *recorder, int index) {
  rs2_sensor_list *sensors = rs2_query_sensors(recorder, &error);
  rs2_sensor *sensor = rs2_create_sensor(sensors, index, &error);
  rs2_delete_sensor_list(sensors);
  rs2_open(sensor, rs2_get_stream_profile(rs2_get_stream_profiles(sensor, &error), 0, &error), &error);
  rs2_start(sensor, ignore, NULL, &error);
  check();
  return sensor;
}

int main(int count, char **arguments) {
  rs2_device *device = rs2_create_software_device(&error);
  rs2_sensor *depth_sensor = rs2_software_device_add_sensor(device, "Depth", &error);
  rs2_sensor *colour_sensor = rs2_software_device_add_sensor(device, "Color", &error);
  rs2_intrinsics depth_lens = {WIDTH / 2, HEIGHT / 2, 80, 60, 140, 140, RS2_DISTORTION_BROWN_CONRADY, {0}};
  rs2_intrinsics colour_lens = {WIDTH, HEIGHT, 161, 119, 300, 301, RS2_DISTORTION_INVERSE_BROWN_CONRADY, {strtof(arguments[2], nullptr)}};
  rs2_video_stream depth_stream = {RS2_STREAM_DEPTH, 0, 0, WIDTH / 2, HEIGHT / 2, 30, 2, RS2_FORMAT_Z16, depth_lens};
  rs2_video_stream colour_stream = {RS2_STREAM_COLOR, 0, 1, WIDTH, HEIGHT, 30, 3, RS2_FORMAT_BGR8, colour_lens};
  rs2_stream_profile *depth_profile = rs2_software_sensor_add_video_stream(depth_sensor, depth_stream, &error);
  rs2_stream_profile *colour_profile = rs2_software_sensor_add_video_stream(colour_sensor, colour_stream, &error);
  rs2_software_sensor_add_read_only_option(depth_sensor, RS2_OPTION_DEPTH_UNITS, 0.0001f, &error);
  rs2_register_extrinsics(depth_profile, colour_profile, {{1, 0, 0, 0, 1, 0, 0, 0, 1}, {0, 0, 0}}, &error);
  rs2_device *recorder = rs2_create_record_device(device, arguments[1], &error);
  check();
  rs2_sensor *opened[] = {start(recorder, 0), start(recorder, 1)};
  for (int number = 1; number <= FRAMES; number++) {
    auto *depth = (uint16_t *)malloc(WIDTH * HEIGHT / 2);
    auto *colour = (uint8_t *)malloc(WIDTH * HEIGHT * 3);
    for (int i = 0; i < WIDTH * HEIGHT / 4; i++) depth[i] = i % (WIDTH / 2) < 16 ? 0 : 8000 + 10 * number;
    for (int i = 0; i < WIDTH * HEIGHT; i++) colour[3 * i] = i / WIDTH, colour[3 * i + 1] = i % WIDTH / 2, colour[3 * i + 2] = number;
    double time_ms = number * 1000.0 / 30;
    rs2_timestamp_domain clock = RS2_TIMESTAMP_DOMAIN_HARDWARE_CLOCK;
    rs2_software_sensor_on_video_frame(depth_sensor, {depth, free, WIDTH, 2, time_ms, clock, number, depth_profile, 0.0001f}, &error);
    if (number % 4)
      rs2_software_sensor_on_video_frame(colour_sensor, {colour, free, WIDTH * 3, 3, time_ms, clock, number, colour_profile, 0}, &error);
    check();
    usleep(33333);
  }
  usleep(300000);
  for (int i = 0; i < 2; i++) {
    rs2_stop(opened[i], &error);
    rs2_close(opened[i], &error);
    rs2_delete_sensor(opened[i]);
  }
  rs2_delete_device(recorder);
  check();
}
