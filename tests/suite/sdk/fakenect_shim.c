// Makes Debian's fakenect fit for freenectrs, and stands in for the two calls that it lacks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libfreenect.h>
#include <stdio.h>
#include <string.h>

// fakenect aborts on any other format, but passes the pixels on unchanged.
freenect_frame_mode freenect_find_depth_mode(freenect_resolution resolution, freenect_depth_format format) {
  FILE *log = fopen("calls", "a");
  fprintf(log, "depth format %d\n", format);
  fclose(log);
  freenect_frame_mode (*next)(freenect_resolution, freenect_depth_format) = dlsym(RTLD_NEXT, "freenect_find_depth_mode");
  return next(resolution, FREENECT_DEPTH_11BIT);
}

// Without buffers of ours, it frees each frame as soon as the callback returns.
int freenect_open_device(freenect_context *context, freenect_device **device, int index) {
  static unsigned char depth[640 * 480 * 2], video[640 * 480 * 3];
  int (*next)(freenect_context *, freenect_device **, int) = dlsym(RTLD_NEXT, "freenect_open_device");
  int status = next(context, device, index);
  freenect_set_depth_buffer(*device, depth);
  freenect_set_video_buffer(*device, video);
  return status;
}

int freenect_open_device_by_camera_serial(freenect_context *context, freenect_device **device, const char *serial) {
  return strcmp(serial, "A00361") == 0 ? freenect_open_device(context, device, 0) : -1;
}

int freenect_set_flag(freenect_device *device, freenect_flag flag, freenect_flag_value value) {
  FILE *log = fopen("calls", "a");
  fprintf(log, "flag %d = %d\n", flag, device ? (int)value : -1);
  return fclose(log);
}
