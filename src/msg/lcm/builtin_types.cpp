// The types of the dimos_lcm package, and three that dimos encodes in the same way: ImuInfo, VideoStats (a Joy) and
// LineSegments3D (a Path). The names and the order of fields make up a fingerprint, so neither can be tidied.

#include "msg/schema/schema.hpp"

namespace reel::msg {
namespace {

constexpr std::string_view declarations = R"lcm(
package actionlib_msgs;
struct GoalID { std_msgs.Time stamp; string id; }
struct GoalStatus { GoalID goal_id; byte status; string text; }
struct GoalStatusArray { int32_t status_list_length; std_msgs.Header header;
  GoalStatus status_list[status_list_length]; }

package builtin_interfaces;
struct Duration { int32_t sec, nanosec; }
struct Time { int32_t sec, nanosec; }

package diagnostic_msgs;
struct DiagnosticArray { int32_t status_length; std_msgs.Header header; DiagnosticStatus status[status_length]; }
struct DiagnosticStatus { int32_t values_length; int8_t level; string name, message, hardware_id;
  KeyValue values[values_length]; }
struct KeyValue { string key, value; }

package foxglove_msgs;
struct ArrowPrimitive { geometry_msgs.Pose pose; double shaft_length, shaft_diameter, head_length, head_diameter;
  Color color; }
struct CameraCalibration { int32_t d_length; builtin_interfaces.Time timestamp; string frame_id; int32_t width, height;
  string distortion_model; double d[d_length], k[9], r[9], p[12]; }
struct CircleAnnotation { builtin_interfaces.Time timestamp; Point2 position; double diameter, thickness;
  Color fill_color, outline_color; }
struct Color { double r, g, b, a; }
struct CompressedImage { int32_t data_length; builtin_interfaces.Time timestamp; string frame_id;
  byte data[data_length]; string format; }
struct CompressedVideo { int32_t data_length; builtin_interfaces.Time timestamp; string frame_id;
  byte data[data_length]; string format; }
struct CubePrimitive { geometry_msgs.Pose pose; geometry_msgs.Vector3 size; Color color; }
struct CylinderPrimitive { geometry_msgs.Pose pose; geometry_msgs.Vector3 size; double bottom_scale, top_scale;
  Color color; }
struct FrameTransform { builtin_interfaces.Time timestamp; string parent_frame_id, child_frame_id;
  geometry_msgs.Vector3 translation; geometry_msgs.Quaternion rotation; }
struct FrameTransforms { int32_t transforms_length; FrameTransform transforms[transforms_length]; }
struct GeoJSON { string geojson; }
struct Grid { int32_t fields_length, data_length; builtin_interfaces.Time timestamp; string frame_id;
  geometry_msgs.Pose pose; int32_t column_count; Vector2 cell_size; int32_t row_stride, cell_stride;
  PackedElementField fields[fields_length]; byte data[data_length]; }
struct ImageAnnotations { int32_t circles_length, points_length, texts_length; CircleAnnotation circles[circles_length];
  PointsAnnotation points[points_length]; TextAnnotation texts[texts_length]; }
struct KeyValuePair { string key, value; }
struct LaserScan { int32_t ranges_length, intensities_length; builtin_interfaces.Time timestamp; string frame_id;
  geometry_msgs.Pose pose; double start_angle, end_angle, ranges[ranges_length], intensities[intensities_length]; }
struct LinePrimitive { int32_t points_length, colors_length, indices_length; byte type; geometry_msgs.Pose pose;
  double thickness; boolean scale_invariant; geometry_msgs.Point points[points_length]; Color color,
  colors[colors_length]; int32_t indices[indices_length]; }
struct LocationFix { builtin_interfaces.Time timestamp; string frame_id; double latitude, longitude, altitude,
  position_covariance[9]; byte position_covariance_type; }
struct Log { builtin_interfaces.Time timestamp; byte level; string message, name, file; int32_t line; }
struct ModelPrimitive { int32_t data_length; geometry_msgs.Pose pose; geometry_msgs.Vector3 scale; Color color;
  boolean override_color; string url, media_type; byte data[data_length]; }
struct PackedElementField { string name; int32_t offset; byte type; }
struct Point2 { double x, y; }
struct PointCloud { int32_t fields_length, data_length; builtin_interfaces.Time timestamp; string frame_id;
  geometry_msgs.Pose pose; int32_t point_stride; PackedElementField fields[fields_length]; byte data[data_length]; }
struct PointsAnnotation { int32_t points_length, outline_colors_length; builtin_interfaces.Time timestamp; byte type;
  Point2 points[points_length]; Color outline_color, outline_colors[outline_colors_length], fill_color;
  double thickness; }
struct PoseInFrame { builtin_interfaces.Time timestamp; string frame_id; geometry_msgs.Pose pose; }
struct PosesInFrame { int32_t poses_length; builtin_interfaces.Time timestamp; string frame_id;
  geometry_msgs.Pose poses[poses_length]; }
struct RawAudio { int32_t data_length; builtin_interfaces.Time timestamp; byte data[data_length]; string format;
  int32_t sample_rate, number_of_channels; }
struct RawImage { int32_t data_length; builtin_interfaces.Time timestamp; string frame_id; int32_t width, height;
  string encoding; int32_t step; byte data[data_length]; }
struct SceneEntity { int32_t metadata_length, arrows_length, cubes_length, spheres_length, cylinders_length,
  lines_length, triangles_length, texts_length, models_length; builtin_interfaces.Time timestamp; string frame_id, id;
  builtin_interfaces.Duration lifetime; boolean frame_locked; KeyValuePair metadata[metadata_length];
  ArrowPrimitive arrows[arrows_length]; CubePrimitive cubes[cubes_length]; SpherePrimitive spheres[spheres_length];
  CylinderPrimitive cylinders[cylinders_length]; LinePrimitive lines[lines_length];
  TriangleListPrimitive triangles[triangles_length]; TextPrimitive texts[texts_length];
  ModelPrimitive models[models_length]; }
struct SceneEntityDeletion { builtin_interfaces.Time timestamp; byte type; string id; }
struct SceneUpdate { int32_t deletions_length, entities_length; SceneEntityDeletion deletions[deletions_length];
  SceneEntity entities[entities_length]; }
struct SpherePrimitive { geometry_msgs.Pose pose; geometry_msgs.Vector3 size; Color color; }
struct TextAnnotation { builtin_interfaces.Time timestamp; Point2 position; string text; double font_size;
  Color text_color, background_color; }
struct TextPrimitive { geometry_msgs.Pose pose; boolean billboard; double font_size; boolean scale_invariant;
  Color color; string text; }
struct TriangleListPrimitive { int32_t points_length, colors_length, indices_length; geometry_msgs.Pose pose;
  geometry_msgs.Point points[points_length]; Color color, colors[colors_length]; int32_t indices[indices_length]; }
struct Vector2 { double x, y; }

package geometry_msgs;
struct Accel { Vector3 linear, angular; }
struct AccelStamped { std_msgs.Header header; Accel accel; }
struct AccelWithCovariance { Accel accel; double covariance[36]; }
struct AccelWithCovarianceStamped { std_msgs.Header header; AccelWithCovariance accel; }
struct Inertia { double m; Vector3 com; double ixx, ixy, ixz, iyy, iyz, izz; }
struct InertiaStamped { std_msgs.Header header; Inertia inertia; }
struct Point { double x, y, z; }
struct Point32 { float x, y, z; }
struct PointStamped { std_msgs.Header header; Point point; }
struct Polygon { int32_t points_length; Point32 points[points_length]; }
struct PolygonStamped { std_msgs.Header header; Polygon polygon; }
struct Pose { Point position; Quaternion orientation; }
struct Pose2D { double x, y, theta; }
struct PoseArray { int32_t poses_length; std_msgs.Header header; Pose poses[poses_length]; }
struct PoseStamped { std_msgs.Header header; Pose pose; }
struct PoseWithCovariance { Pose pose; double covariance[36]; }
struct PoseWithCovarianceStamped { std_msgs.Header header; PoseWithCovariance pose; }
struct Quaternion { double x, y, z, w; }
struct QuaternionStamped { std_msgs.Header header; Quaternion quaternion; }
struct Transform { Vector3 translation; Quaternion rotation; }
struct TransformStamped { std_msgs.Header header; string child_frame_id; Transform transform; }
struct Twist { Vector3 linear, angular; }
struct TwistStamped { std_msgs.Header header; Twist twist; }
struct TwistWithCovariance { Twist twist; double covariance[36]; }
struct TwistWithCovarianceStamped { std_msgs.Header header; TwistWithCovariance twist; }
struct Vector3 { double x, y, z; }
struct Vector3Stamped { std_msgs.Header header; Vector3 vector; }
struct Wrench { Vector3 force, torque; }
struct WrenchStamped { std_msgs.Header header; Wrench wrench; }

package nav_msgs;
struct GridCells { int32_t cells_length; std_msgs.Header header; float cell_width, cell_height;
  geometry_msgs.Point cells[cells_length]; }
struct MapMetaData { std_msgs.Time map_load_time; float resolution; int32_t width, height; geometry_msgs.Pose origin; }
struct OccupancyGrid { int32_t data_length; std_msgs.Header header; MapMetaData info; int8_t data[data_length]; }
struct Odometry { std_msgs.Header header; string child_frame_id; geometry_msgs.PoseWithCovariance pose;
  geometry_msgs.TwistWithCovariance twist; }
struct LineSegments3D { int32_t poses_length; std_msgs.Header header; geometry_msgs.PoseStamped poses[poses_length]; }
struct Path { int32_t poses_length; std_msgs.Header header; geometry_msgs.PoseStamped poses[poses_length]; }

package sensor_msgs;
struct BatteryState { int32_t cell_voltage_length, cell_temperature_length; std_msgs.Header header; float voltage,
  temperature, current, charge, capacity, design_capacity, percentage; byte power_supply_status, power_supply_health,
  power_supply_technology; boolean present; float cell_voltage[cell_voltage_length],
  cell_temperature[cell_temperature_length]; string location, serial_number; }
struct CameraInfo { int32_t D_length; std_msgs.Header header; int32_t height, width; string distortion_model;
  double D[D_length], K[9], R[9], P[12]; int32_t binning_x, binning_y; RegionOfInterest roi; }
struct ChannelFloat32 { int32_t values_length; string name; float values[values_length]; }
struct CompressedImage { int32_t data_length; std_msgs.Header header; string format; byte data[data_length]; }
struct FluidPressure { std_msgs.Header header; double fluid_pressure, variance; }
struct Illuminance { std_msgs.Header header; double illuminance, variance; }
struct Image { int32_t data_length; std_msgs.Header header; int32_t height, width; string encoding; byte is_bigendian;
  int32_t step; byte data[data_length]; }
struct Imu { std_msgs.Header header; geometry_msgs.Quaternion orientation; double orientation_covariance[9];
  geometry_msgs.Vector3 angular_velocity; double angular_velocity_covariance[9];
  geometry_msgs.Vector3 linear_acceleration; double linear_acceleration_covariance[9]; }
struct ImuInfo { std_msgs.Header header; double gyro_noise_density, gyro_random_walk, accel_noise_density,
  accel_random_walk, frequency; }
struct JointState { int32_t name_length, position_length, velocity_length, effort_length; std_msgs.Header header;
  string name[name_length]; double position[position_length], velocity[velocity_length], effort[effort_length]; }
struct Joy { int32_t axes_length, buttons_length; std_msgs.Header header; float axes[axes_length];
  int32_t buttons[buttons_length]; }
struct JoyFeedback { byte type, id; float intensity; }
struct JoyFeedbackArray { int32_t array_length; JoyFeedback array[array_length]; }
struct LaserEcho { int32_t echoes_length; float echoes[echoes_length]; }
struct LaserScan { int32_t ranges_length, intensities_length; std_msgs.Header header; float angle_min, angle_max,
  angle_increment, time_increment, scan_time, range_min, range_max, ranges[ranges_length],
  intensities[intensities_length]; }
struct MagneticField { std_msgs.Header header; geometry_msgs.Vector3 magnetic_field;
  double magnetic_field_covariance[9]; }
struct MultiDOFJointState { int32_t joint_names_length, transforms_length, twist_length, wrench_length;
  std_msgs.Header header; string joint_names[joint_names_length]; geometry_msgs.Transform transforms[transforms_length];
  geometry_msgs.Twist twist[twist_length]; geometry_msgs.Wrench wrench[wrench_length]; }
struct MultiEchoLaserScan { int32_t ranges_length, intensities_length; std_msgs.Header header; float angle_min,
  angle_max, angle_increment, time_increment, scan_time, range_min, range_max; LaserEcho ranges[ranges_length],
  intensities[intensities_length]; }
struct NavSatFix { std_msgs.Header header; NavSatStatus status; double latitude, longitude, altitude,
  position_covariance[9]; byte position_covariance_type; }
struct NavSatStatus { int8_t status; int16_t service; }
struct PointCloud { int32_t points_length, channels_length; std_msgs.Header header;
  geometry_msgs.Point32 points[points_length]; ChannelFloat32 channels[channels_length]; }
struct PointCloud2 { int32_t fields_length, data_length; std_msgs.Header header; int32_t height, width;
  PointField fields[fields_length]; boolean is_bigendian; int32_t point_step, row_step; byte data[data_length];
  boolean is_dense; }
struct PointField { string name; int32_t offset; byte datatype; int32_t count; }
struct Range { std_msgs.Header header; byte radiation_type; float field_of_view, min_range, max_range, range; }
struct RegionOfInterest { int32_t x_offset, y_offset, height, width; boolean do_rectify; }
struct RelativeHumidity { std_msgs.Header header; double relative_humidity, variance; }
struct Temperature { std_msgs.Header header; double temperature, variance; }
struct TimeReference { std_msgs.Header header; std_msgs.Time time_ref; string source; }
struct VideoStats { int32_t axes_length, buttons_length; std_msgs.Header header; float axes[axes_length];
  int32_t buttons[buttons_length]; }

package shape_msgs;
struct Mesh { int32_t triangles_length, vertices_length; MeshTriangle triangles[triangles_length];
  geometry_msgs.Point vertices[vertices_length]; }
struct MeshTriangle { int32_t vertex_indices[3]; }
struct Plane { double coef[4]; }
struct SolidPrimitive { int32_t dimensions_length; byte type; double dimensions[dimensions_length]; }

package std_msgs;
struct Bool { boolean data; }
struct Byte { int8_t data; }
struct ByteMultiArray { int32_t data_length; MultiArrayLayout layout; int8_t data[data_length]; }
struct Char { byte data; }
struct ColorRGBA { float r, g, b, a; }
struct Duration { int32_t sec, nsec; }
struct Empty { }
struct Float32 { float data; }
struct Float32MultiArray { int32_t data_length; MultiArrayLayout layout; float data[data_length]; }
struct Float64 { double data; }
struct Float64MultiArray { int32_t data_length; MultiArrayLayout layout; double data[data_length]; }
struct Header { int32_t seq; Time stamp; string frame_id; }
struct Int16 { int16_t data; }
struct Int16MultiArray { int32_t data_length; MultiArrayLayout layout; int16_t data[data_length]; }
struct Int32 { int32_t data; }
struct Int32MultiArray { int32_t data_length; MultiArrayLayout layout; int32_t data[data_length]; }
struct Int64 { int64_t data; }
struct Int64MultiArray { int32_t data_length; MultiArrayLayout layout; int64_t data[data_length]; }
struct Int8 { int8_t data; }
struct Int8MultiArray { int32_t data_length; MultiArrayLayout layout; int8_t data[data_length]; }
struct MultiArrayDimension { string label; int32_t size, stride; }
struct MultiArrayLayout { int32_t dim_length; MultiArrayDimension dim[dim_length]; int32_t data_offset; }
struct String { string data; }
struct Time { int32_t sec, nsec; }
struct UInt16 { int16_t data; }
struct UInt16MultiArray { int32_t data_length; MultiArrayLayout layout; int16_t data[data_length]; }
struct UInt32 { int32_t data; }
struct UInt32MultiArray { int32_t data_length; MultiArrayLayout layout; int32_t data[data_length]; }
struct UInt64 { int64_t data; }
struct UInt64MultiArray { int32_t data_length; MultiArrayLayout layout; int64_t data[data_length]; }
struct UInt8 { byte data; }
struct UInt8MultiArray { int32_t data_length; MultiArrayLayout layout; byte data[data_length]; }

package stereo_msgs;
struct DisparityImage { std_msgs.Header header; sensor_msgs.Image image; float f, T;
  sensor_msgs.RegionOfInterest valid_window; float min_disparity, max_disparity, delta_d; }

package tf2_msgs;
struct TF2Error { byte error; string error_string; }
struct TFMessage { int32_t transforms_length; geometry_msgs.TransformStamped transforms[transforms_length]; }

package trajectory_msgs;
struct JointTrajectory { int32_t joint_names_length, points_length; std_msgs.Header header;
  string joint_names[joint_names_length]; JointTrajectoryPoint points[points_length]; }
struct JointTrajectoryPoint { int32_t positions_length, velocities_length, accelerations_length, effort_length;
  double positions[positions_length], velocities[velocities_length], accelerations[accelerations_length],
  effort[effort_length]; std_msgs.Duration time_from_start; }
struct MultiDOFJointTrajectory { int32_t joint_names_length, points_length; std_msgs.Header header;
  string joint_names[joint_names_length]; MultiDOFJointTrajectoryPoint points[points_length]; }
struct MultiDOFJointTrajectoryPoint { int32_t transforms_length, velocities_length, accelerations_length;
  geometry_msgs.Transform transforms[transforms_length]; geometry_msgs.Twist velocities[velocities_length],
  accelerations[accelerations_length]; std_msgs.Duration time_from_start; }

package vision_msgs;
struct BoundingBox2D { Pose2D center; double size_x, size_y; }
struct BoundingBox2DArray { int32_t boxes_length; std_msgs.Header header; BoundingBox2D boxes[boxes_length]; }
struct BoundingBox3D { geometry_msgs.Pose center; geometry_msgs.Vector3 size; }
struct BoundingBox3DArray { int32_t boxes_length; std_msgs.Header header; BoundingBox3D boxes[boxes_length]; }
struct Classification { int32_t results_length; std_msgs.Header header; ObjectHypothesis results[results_length]; }
struct Detection2D { int32_t results_length; std_msgs.Header header; ObjectHypothesisWithPose results[results_length];
  BoundingBox2D bbox; string id; }
struct Detection2DArray { int32_t detections_length; std_msgs.Header header;
  Detection2D detections[detections_length]; }
struct Detection3D { int32_t results_length; std_msgs.Header header; ObjectHypothesisWithPose results[results_length];
  BoundingBox3D bbox; string id; }
struct Detection3DArray { int32_t detections_length; std_msgs.Header header;
  Detection3D detections[detections_length]; }
struct LabelInfo { int32_t class_map_length; std_msgs.Header header; VisionClass class_map[class_map_length];
  float threshold; }
struct ObjectHypothesis { string class_id; double score; }
struct ObjectHypothesisWithPose { ObjectHypothesis hypothesis; geometry_msgs.PoseWithCovariance pose; }
struct Point2D { double x, y; }
struct Pose2D { Point2D position; double theta; }
struct VisionClass { int16_t class_id; string class_name; }
struct VisionInfo { std_msgs.Header header; string method, database_location; int32_t database_version; }

package visualization_msgs;
struct ImageMarker { int32_t points_length, outline_colors_length; std_msgs.Header header; string ns; int32_t id, type,
  action; geometry_msgs.Point position; float scale; std_msgs.ColorRGBA outline_color; byte filled;
  std_msgs.ColorRGBA fill_color; std_msgs.Duration lifetime; geometry_msgs.Point points[points_length];
  std_msgs.ColorRGBA outline_colors[outline_colors_length]; }
struct InteractiveMarker { int32_t menu_entries_length, controls_length; std_msgs.Header header;
  geometry_msgs.Pose pose; string name, description; float scale; MenuEntry menu_entries[menu_entries_length];
  InteractiveMarkerControl controls[controls_length]; }
struct InteractiveMarkerControl { int32_t markers_length; string name; geometry_msgs.Quaternion orientation;
  byte orientation_mode, interaction_mode; boolean always_visible; Marker markers[markers_length];
  boolean independent_marker_orientation; string description; }
struct InteractiveMarkerFeedback { std_msgs.Header header; string client_id, marker_name, control_name; byte event_type;
  geometry_msgs.Pose pose; int32_t menu_entry_id; geometry_msgs.Point mouse_point; boolean mouse_point_valid; }
struct InteractiveMarkerInit { int32_t markers_length; string server_id; int64_t seq_num;
  InteractiveMarker markers[markers_length]; }
struct InteractiveMarkerPose { std_msgs.Header header; geometry_msgs.Pose pose; string name; }
struct InteractiveMarkerUpdate { int32_t markers_length, poses_length, erases_length; string server_id; int64_t seq_num;
  byte type; InteractiveMarker markers[markers_length]; InteractiveMarkerPose poses[poses_length];
  string erases[erases_length]; }
struct Marker { int32_t points_length, colors_length; std_msgs.Header header; string ns; int32_t id, type, action;
  geometry_msgs.Pose pose; geometry_msgs.Vector3 scale; std_msgs.ColorRGBA color; std_msgs.Duration lifetime;
  boolean frame_locked; geometry_msgs.Point points[points_length]; std_msgs.ColorRGBA colors[colors_length];
  string text, mesh_resource; boolean mesh_use_embedded_materials; }
struct MarkerArray { int32_t markers_length; Marker markers[markers_length]; }
struct MenuEntry { int32_t id, parent_id; string title, command; byte command_type; }
)lcm";

}  // namespace

const Schemas& Schemas::builtin() {
  // Never destroyed, because an encoder thread may still use it while the process exits.
  static const Schemas* const schemas = new Schemas({}, {.origin = "built-in types", .text = declarations});
  return *schemas;
}

}  // namespace reel::msg
