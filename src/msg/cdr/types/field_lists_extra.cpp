#include "msg/cdr/types/field_lists.hpp"

namespace reel::msg::field_lists {

const std::string_view extra = R"msg(
package ackermann_msgs
AckermannDrive { float32 steering_angle steering_angle_velocity speed acceleration jerk }
AckermannDriveStamped { Header header; AckermannDrive drive }

package foxglove_msgs
ArrowPrimitive { geometry_msgs/Pose pose; float64 shaft_length shaft_diameter head_length head_diameter; Color color }
CameraCalibration { time timestamp; string frame_id; uint32 width height; string distortion_model; float64[] d;
  float64[9] k r; float64[12] p }
CircleAnnotation { time timestamp; Point2 position; float64 diameter thickness; Color fill_color outline_color }
Color { float64 r g b a } CompressedImage { time timestamp; string frame_id; uint8[] data; string format }
CompressedVideo { time timestamp; string frame_id; uint8[] data; string format }
CubePrimitive { geometry_msgs/Pose pose; geometry_msgs/Vector3 size; Color color }
CylinderPrimitive { geometry_msgs/Pose pose; geometry_msgs/Vector3 size; float64 bottom_scale top_scale; Color color }
FrameTransform { time timestamp; string parent_frame_id child_frame_id; geometry_msgs/Vector3 translation;
  geometry_msgs/Quaternion rotation }
FrameTransforms { FrameTransform[] transforms } GeoJSON { string geojson }
Grid { time timestamp; string frame_id; geometry_msgs/Pose pose; uint32 column_count; Vector2 cell_size; uint32
  row_stride cell_stride; PackedElementField[] fields; uint8[] data }
ImageAnnotations { CircleAnnotation[] circles; PointsAnnotation[] points; TextAnnotation[] texts }
KeyValuePair { string key value }
LaserScan { time timestamp; string frame_id; geometry_msgs/Pose pose; float64 start_angle end_angle; float64[] ranges
  intensities }
LinePrimitive { uint8 LINE_STRIP=0 LINE_LOOP=1 LINE_LIST=2; uint8 type; geometry_msgs/Pose pose; float64 thickness; bool
  scale_invariant; geometry_msgs/Point[] points; Color color; Color[] colors; uint32[] indices }
LocationFix { time timestamp; string frame_id; float64 latitude longitude altitude; float64[9] position_covariance;
  uint8 UNKNOWN=0 APPROXIMATED=1 DIAGONAL_KNOWN=2 KNOWN=3; uint8 position_covariance_type }
Log { time timestamp; uint8 UNKNOWN=0 DEBUG=1 INFO=2 WARNING=3 ERROR=4 FATAL=5; uint8 level; string message name file;
  uint32 line }
ModelPrimitive { geometry_msgs/Pose pose; geometry_msgs/Vector3 scale; Color color; bool override_color; string url
  media_type; uint8[] data }
PackedElementField { string name; uint32 offset; uint8 UNKNOWN=0 UINT8=1 INT8=2 UINT16=3 INT16=4 UINT32=5 INT32=6
  FLOAT32=7 FLOAT64=8; uint8 type }
Point2 { float64 x y }
PointCloud { time timestamp; string frame_id; geometry_msgs/Pose pose; uint32 point_stride; PackedElementField[] fields;
  uint8[] data }
PointsAnnotation { time timestamp; uint8 UNKNOWN=0 POINTS=1 LINE_LOOP=2 LINE_STRIP=3 LINE_LIST=4; uint8 type; Point2[]
  points; Color outline_color; Color[] outline_colors; Color fill_color; float64 thickness }
PoseInFrame { time timestamp; string frame_id; geometry_msgs/Pose pose }
PosesInFrame { time timestamp; string frame_id; geometry_msgs/Pose[] poses }
RawAudio { time timestamp; uint8[] data; string format; uint32 sample_rate number_of_channels }
RawImage { time timestamp; string frame_id; uint32 width height; string encoding; uint32 step; uint8[] data }
SceneEntity { time timestamp; string frame_id id; duration lifetime; bool frame_locked; KeyValuePair[] metadata;
  ArrowPrimitive[] arrows; CubePrimitive[] cubes; SpherePrimitive[] spheres; CylinderPrimitive[] cylinders;
  LinePrimitive[] lines; TriangleListPrimitive[] triangles; TextPrimitive[] texts; ModelPrimitive[] models }
SceneEntityDeletion { time timestamp; uint8 MATCHING_ID=0 ALL=1; uint8 type; string id }
SceneUpdate { SceneEntityDeletion[] deletions; SceneEntity[] entities }
SpherePrimitive { geometry_msgs/Pose pose; geometry_msgs/Vector3 size; Color color }
TextAnnotation { time timestamp; Point2 position; string text; float64 font_size; Color text_color background_color }
TextPrimitive { geometry_msgs/Pose pose; bool billboard; float64 font_size; bool scale_invariant; Color color; string
  text }
TriangleListPrimitive { geometry_msgs/Pose pose; geometry_msgs/Point[] points; Color color; Color[] colors; uint32[]
  indices }
Vector2 { float64 x y }

package vision_msgs
BoundingBox2D { Pose2D center; float64 size_x size_y } BoundingBox2DArray { Header header; BoundingBox2D[] boxes }
BoundingBox3D { geometry_msgs/Pose center; geometry_msgs/Vector3 size }
BoundingBox3DArray { Header header; BoundingBox3D[] boxes }
Classification { Header header; ObjectHypothesis[] results }
Detection2D { Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id }
Detection2DArray { Header header; Detection2D[] detections }
Detection3D { Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id }
Detection3DArray { Header header; Detection3D[] detections }
LabelInfo { Header header; VisionClass[] class_map; float32 threshold }
ObjectHypothesis { string class_id; float64 score }
ObjectHypothesisWithPose { ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose } Point2D { float64 x y }
Pose2D { Point2D position; float64 theta } VisionClass { uint16 class_id; string class_name }
VisionInfo { Header header; string method database_location; int32 database_version }

package visualization_msgs
ImageMarker { int32 CIRCLE=0 LINE_STRIP=1 LINE_LIST=2 POLYGON=3 POINTS=4 ADD=0 REMOVE=1; Header header; string ns; int32
  id type action; geometry_msgs/Point position; float32 scale; std_msgs/ColorRGBA outline_color; uint8 filled;
  std_msgs/ColorRGBA fill_color; duration lifetime; geometry_msgs/Point[] points; std_msgs/ColorRGBA[] outline_colors }
InteractiveMarker { Header header; geometry_msgs/Pose pose; string name description; float32 scale; MenuEntry[]
  menu_entries; InteractiveMarkerControl[] controls }
InteractiveMarkerControl { uint8 INHERIT=0 FIXED=1 VIEW_FACING=2 NONE=0 MENU=1 BUTTON=2 MOVE_AXIS=3 MOVE_PLANE=4
  ROTATE_AXIS=5 MOVE_ROTATE=6 MOVE_3D=7 ROTATE_3D=8 MOVE_ROTATE_3D=9; string name; geometry_msgs/Quaternion orientation;
  uint8 orientation_mode interaction_mode; bool always_visible; Marker[] markers; bool independent_marker_orientation;
  string description }
InteractiveMarkerFeedback { uint8 KEEP_ALIVE=0 POSE_UPDATE=1 MENU_SELECT=2 BUTTON_CLICK=3 MOUSE_DOWN=4 MOUSE_UP=5;
  Header header; string client_id marker_name control_name; uint8 event_type; geometry_msgs/Pose pose; uint32
  menu_entry_id; geometry_msgs/Point mouse_point; bool mouse_point_valid }
InteractiveMarkerInit { string server_id; uint64 seq_num; InteractiveMarker[] markers }
InteractiveMarkerPose { Header header; geometry_msgs/Pose pose; string name }
InteractiveMarkerUpdate { uint8 KEEP_ALIVE=0 UPDATE=1; string server_id; uint64 seq_num; uint8 type; InteractiveMarker[]
  markers; InteractiveMarkerPose[] poses; string[] erases }
Marker { int32 ARROW=0 CUBE=1 SPHERE=2 CYLINDER=3 LINE_STRIP=4 LINE_LIST=5 CUBE_LIST=6 SPHERE_LIST=7 POINTS=8
  TEXT_VIEW_FACING=9 MESH_RESOURCE=10 TRIANGLE_LIST=11 ARROW_STRIP=12 ADD=0 MODIFY=0 DELETE=2 DELETEALL=3; Header
  header; string ns; int32 id type action; geometry_msgs/Pose pose; geometry_msgs/Vector3 scale; std_msgs/ColorRGBA
  color; duration lifetime; bool frame_locked; geometry_msgs/Point[] points; std_msgs/ColorRGBA[] colors; string
  texture_resource; sensor_msgs/CompressedImage texture; UVCoordinate[] uv_coordinates; string text mesh_resource;
  MeshFile mesh_file; bool mesh_use_embedded_materials }
MarkerArray { Marker[] markers }
MenuEntry { uint8 FEEDBACK=0 ROSRUN=1 ROSLAUNCH=2; uint32 id parent_id; string title command; uint8 command_type }
MeshFile { string filename; uint8[] data } UVCoordinate { float32 u v }
srv/GetInteractiveMarkers { ---; uint64 sequence_number; InteractiveMarker[] markers }
)msg";

const std::string_view humble = R"msg(
package rmw_dds_common
Gid { char[24] data }
package rosbag2_interfaces
ReadSplitEvent { string closed_file opened_file } WriteSplitEvent { string closed_file opened_file }
package sensor_msgs
Range { uint8 ULTRASOUND=0 INFRARED=1; Header header; uint8 radiation_type; float32 field_of_view min_range max_range
  range }
)msg";

const std::string_view foxy = R"msg(
package rcl_interfaces
ParameterDescriptor { string name; uint8 type; string description additional_constraints; bool read_only;
  FloatingPointRange[<=1] floating_point_range; IntegerRange[<=1] integer_range }
package shape_msgs
SolidPrimitive { uint8 BOX=1 SPHERE=2 CYLINDER=3 CONE=4 BOX_X=0 BOX_Y=1 BOX_Z=2 SPHERE_RADIUS=0 CYLINDER_HEIGHT=0
  CYLINDER_RADIUS=1 CONE_HEIGHT=0 CONE_RADIUS=1; uint8 type; float64[<=3] dimensions }
package visualization_msgs
Marker { int32 ARROW=0 CUBE=1 SPHERE=2 CYLINDER=3 LINE_STRIP=4 LINE_LIST=5 CUBE_LIST=6 SPHERE_LIST=7 POINTS=8
  TEXT_VIEW_FACING=9 MESH_RESOURCE=10 TRIANGLE_LIST=11 ADD=0 MODIFY=0 DELETE=2 DELETEALL=3; Header header; string ns;
  int32 id type action; geometry_msgs/Pose pose; geometry_msgs/Vector3 scale; std_msgs/ColorRGBA color; duration
  lifetime; bool frame_locked; geometry_msgs/Point[] points; std_msgs/ColorRGBA[] colors; string text mesh_resource;
  bool mesh_use_embedded_materials }
)msg";

}  // namespace reel::msg::field_lists
