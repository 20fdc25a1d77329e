// Times PCL's spin images or VLFeat's dense SIFT on one thread, and writes them.
//
//   local_features spin RADIUS_M FILE...   a FILE has a count, so many points with normals, and then the support
//   local_features sift WIDTH FILE...      a FILE has a grey image, row after row
//
// Files are plain 32-bit floats. The descriptors go to FILE.out, one after another.
// Prints one JSON line: mean milliseconds a file, reading and writing left out.
#include <pcl/features/spin_image.h>
#include <pcl/point_types.h>

#include <chrono>
#include <filesystem>
#include <fstream>

extern "C" {
#include <vl/dsift.h>
}

using Floats = std::vector<float>;
using Points = pcl::PointCloud<pcl::PointXYZ>;
using Spin = pcl::Histogram<153>;

static Floats spin_images(const Floats& in, float radius_m) {
  auto about = std::make_shared<Points>(), support = std::make_shared<Points>();
  auto normals = std::make_shared<pcl::PointCloud<pcl::Normal>>();
  std::size_t at = 1;
  for (; about->size() < in[0]; at += 6) {
    about->emplace_back(in[at], in[at + 1], in[at + 2]);
    normals->emplace_back(in[at + 3], in[at + 4], in[at + 5]);
  }
  for (; at < in.size(); at += 3) support->emplace_back(in[at], in[at + 1], in[at + 2]);
  pcl::SpinImageEstimation<pcl::PointXYZ, pcl::Normal, Spin> estimation(8, 0, 0);
  estimation.setInputCloud(about);
  estimation.setInputNormals(normals);
  estimation.setSearchSurface(support);
  // PCL's radius is that of the sphere around the cylinder.
  estimation.setRadiusSearch(radius_m * std::sqrt(2.0));
  pcl::PointCloud<Spin> images;
  estimation.compute(images);
  Floats out;
  for (const auto& image : images) out.insert(out.end(), std::begin(image.histogram), std::end(image.histogram));
  return out;
}

static Floats dense_sift(const Floats& in, int width) {
  // The flat window is VLFeat's fast mode.
  VlDsiftFilter* filter = vl_dsift_new_basic(width, in.size() / width, 4, 4);
  vl_dsift_set_flat_window(filter, true);
  vl_dsift_process(filter, in.data());
  const float* first = vl_dsift_get_descriptors(filter);
  Floats out(first, first + vl_dsift_get_keypoint_num(filter) * vl_dsift_get_descriptor_size(filter));
  vl_dsift_delete(filter);
  return out;
}

int main(int count, char** arguments) {
  if (count < 4) return 2;
  const bool is_spin = std::string(arguments[1]) == "spin";
  const float size = std::stof(arguments[2]);
  std::chrono::duration<double, std::milli> spent{};
  for (int file = 3; file < count; ++file) {
    const std::string path = arguments[file];
    Floats in(std::filesystem::file_size(path) / sizeof(float));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(in.data()), in.size() * sizeof(float));
    const auto start = std::chrono::steady_clock::now();
    const Floats out = is_spin ? spin_images(in, size) : dense_sift(in, size);
    spent += std::chrono::steady_clock::now() - start;
    std::ofstream(path + ".out", std::ios::binary)
        .write(reinterpret_cast<const char*>(out.data()), out.size() * sizeof(float));
  }
  std::printf("{\"ms\": %f}\n", spent.count() / (count - 3));
}
