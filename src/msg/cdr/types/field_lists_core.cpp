#include "msg/cdr/types/field_lists.hpp"

namespace reel::msg::field_lists {

const std::string_view core = R"msg(
package action_msgs
GoalInfo { unique_identifier_msgs/UUID goal_id; time stamp }
GoalStatus { int8 STATUS_UNKNOWN=0 STATUS_ACCEPTED=1 STATUS_EXECUTING=2 STATUS_CANCELING=3 STATUS_SUCCEEDED=4
  STATUS_CANCELED=5 STATUS_ABORTED=6; GoalInfo goal_info; int8 status }
GoalStatusArray { GoalStatus[] status_list }
srv/CancelGoal { GoalInfo goal_info; ---; int8 ERROR_NONE=0 ERROR_REJECTED=1 ERROR_UNKNOWN_GOAL_ID=2
  ERROR_GOAL_TERMINATED=3; int8 return_code; GoalInfo[] goals_canceling }

package actionlib_msgs
GoalID { time stamp; string id }
GoalStatus { uint8 PENDING=0 ACTIVE=1 PREEMPTED=2 SUCCEEDED=3 ABORTED=4 REJECTED=5 PREEMPTING=6 RECALLING=7 RECALLED=8
  LOST=9; GoalID goal_id; uint8 status; string text }
GoalStatusArray { Header header; GoalStatus[] status_list }

package builtin_interfaces
Duration { int32 sec; uint32 nanosec } Time { int32 sec; uint32 nanosec }

package diagnostic_msgs
DiagnosticArray { Header header; DiagnosticStatus[] status }
DiagnosticStatus { byte OK=0 WARN=1 ERROR=2 STALE=3; byte level; string name message hardware_id; KeyValue[] values }
KeyValue { string key value } srv/AddDiagnostics { string load_namespace; ---; bool success; string message }
srv/SelfTest { ---; string id; byte passed; DiagnosticStatus[] status }

package geometry_msgs
Accel { Vector3 linear angular } AccelStamped { Header header; Accel accel }
AccelWithCovariance { Accel accel; float64[36] covariance }
AccelWithCovarianceStamped { Header header; AccelWithCovariance accel }
Inertia { float64 m; Vector3 com; float64 ixx ixy ixz iyy iyz izz } InertiaStamped { Header header; Inertia inertia }
Point { float64 x y z } Point32 { float32 x y z } PointStamped { Header header; Point point }
Polygon { Point32[] points } PolygonInstance { Polygon polygon; int64 id }
PolygonInstanceStamped { Header header; PolygonInstance polygon } PolygonStamped { Header header; Polygon polygon }
Pose { Point position; Quaternion orientation } Pose2D { float64 x y theta } PoseArray { Header header; Pose[] poses }
PoseStamped { Header header; Pose pose } PoseWithCovariance { Pose pose; float64[36] covariance }
PoseWithCovarianceStamped { Header header; PoseWithCovariance pose } Quaternion { float64 x y z w }
QuaternionStamped { Header header; Quaternion quaternion } Transform { Vector3 translation; Quaternion rotation }
TransformStamped { Header header; string child_frame_id; Transform transform } Twist { Vector3 linear angular }
TwistStamped { Header header; Twist twist } TwistWithCovariance { Twist twist; float64[36] covariance }
TwistWithCovarianceStamped { Header header; TwistWithCovariance twist } Vector3 { float64 x y z }
Vector3Stamped { Header header; Vector3 vector }
VelocityStamped { Header header; string body_frame_id reference_frame_id; Twist velocity }
Wrench { Vector3 force torque } WrenchStamped { Header header; Wrench wrench }

package lifecycle_msgs
State { uint8 PRIMARY_STATE_UNKNOWN=0 PRIMARY_STATE_UNCONFIGURED=1 PRIMARY_STATE_INACTIVE=2 PRIMARY_STATE_ACTIVE=3
  PRIMARY_STATE_FINALIZED=4 TRANSITION_STATE_CONFIGURING=10 TRANSITION_STATE_CLEANINGUP=11
  TRANSITION_STATE_SHUTTINGDOWN=12 TRANSITION_STATE_ACTIVATING=13 TRANSITION_STATE_DEACTIVATING=14
  TRANSITION_STATE_ERRORPROCESSING=15; uint8 id; string label }
Transition { uint8 TRANSITION_CREATE=0 TRANSITION_CONFIGURE=1 TRANSITION_CLEANUP=2 TRANSITION_ACTIVATE=3
  TRANSITION_DEACTIVATE=4 TRANSITION_UNCONFIGURED_SHUTDOWN=5 TRANSITION_INACTIVE_SHUTDOWN=6 TRANSITION_ACTIVE_SHUTDOWN=7
  TRANSITION_DESTROY=8 TRANSITION_ON_CONFIGURE_SUCCESS=10 TRANSITION_ON_CONFIGURE_FAILURE=11
  TRANSITION_ON_CONFIGURE_ERROR=12 TRANSITION_ON_CLEANUP_SUCCESS=20 TRANSITION_ON_CLEANUP_FAILURE=21
  TRANSITION_ON_CLEANUP_ERROR=22 TRANSITION_ON_ACTIVATE_SUCCESS=30 TRANSITION_ON_ACTIVATE_FAILURE=31
  TRANSITION_ON_ACTIVATE_ERROR=32 TRANSITION_ON_DEACTIVATE_SUCCESS=40 TRANSITION_ON_DEACTIVATE_FAILURE=41
  TRANSITION_ON_DEACTIVATE_ERROR=42 TRANSITION_ON_SHUTDOWN_SUCCESS=50 TRANSITION_ON_SHUTDOWN_FAILURE=51
  TRANSITION_ON_SHUTDOWN_ERROR=52 TRANSITION_ON_ERROR_SUCCESS=60 TRANSITION_ON_ERROR_FAILURE=61
  TRANSITION_ON_ERROR_ERROR=62 TRANSITION_CALLBACK_SUCCESS=97 TRANSITION_CALLBACK_FAILURE=98
  TRANSITION_CALLBACK_ERROR=99; uint8 id; string label }
TransitionDescription { Transition transition; State start_state goal_state }
TransitionEvent { uint64 timestamp; Transition transition; State start_state goal_state }
srv/ChangeState { Transition transition; ---; bool success } srv/GetAvailableStates { ---; State[] available_states }
srv/GetAvailableTransitions { ---; TransitionDescription[] available_transitions }
srv/GetState { ---; State current_state }

package nav_msgs
Goals { Header header; geometry_msgs/PoseStamped[] goals }
GridCells { Header header; float32 cell_width cell_height; geometry_msgs/Point[] cells }
MapMetaData { time map_load_time; float32 resolution; uint32 width height; geometry_msgs/Pose origin }
OccupancyGrid { Header header; MapMetaData info; int8[] data }
Odometry { Header header; string child_frame_id; geometry_msgs/PoseWithCovariance pose;
  geometry_msgs/TwistWithCovariance twist }
Path { Header header; geometry_msgs/PoseStamped[] poses } srv/GetMap { ---; OccupancyGrid map }
srv/GetPlan { geometry_msgs/PoseStamped start goal; float32 tolerance; ---; Path plan }
srv/LoadMap { string map_url; ---; uint8 RESULT_SUCCESS=0 RESULT_MAP_DOES_NOT_EXIST=1 RESULT_INVALID_MAP_DATA=2
  RESULT_INVALID_MAP_METADATA=3 RESULT_UNDEFINED_FAILURE=255; OccupancyGrid map; uint8 result }
srv/SetMap { OccupancyGrid map; geometry_msgs/PoseWithCovarianceStamped initial_pose; ---; bool success }

package rcl_interfaces
FloatingPointRange { float64 from_value to_value step } IntegerRange { int64 from_value to_value; uint64 step }
ListParametersResult { string[] names prefixes }
Log { uint8 DEBUG=10 INFO=20 WARN=30 ERROR=40 FATAL=50; time stamp; uint8 level; string name msg file function; uint32
  line }
LoggerLevel { uint8 LOG_LEVEL_UNKNOWN=0 LOG_LEVEL_DEBUG=10 LOG_LEVEL_INFO=20 LOG_LEVEL_WARN=30 LOG_LEVEL_ERROR=40
  LOG_LEVEL_FATAL=50; string name; uint32 level }
Parameter { string name; ParameterValue value }
ParameterDescriptor { string name; uint8 type; string description additional_constraints; bool read_only dynamic_typing;
  FloatingPointRange[<=1] floating_point_range; IntegerRange[<=1] integer_range }
ParameterEvent { time stamp; string node; Parameter[] new_parameters changed_parameters deleted_parameters }
ParameterEventDescriptors { ParameterDescriptor[] new_parameters changed_parameters deleted_parameters }
ParameterType { uint8 PARAMETER_NOT_SET=0 PARAMETER_BOOL=1 PARAMETER_INTEGER=2 PARAMETER_DOUBLE=3 PARAMETER_STRING=4
  PARAMETER_BYTE_ARRAY=5 PARAMETER_BOOL_ARRAY=6 PARAMETER_INTEGER_ARRAY=7 PARAMETER_DOUBLE_ARRAY=8
  PARAMETER_STRING_ARRAY=9 }
ParameterValue { uint8 type; bool bool_value; int64 integer_value; float64 double_value; string string_value; byte[]
  byte_array_value; bool[] bool_array_value; int64[] integer_array_value; float64[] double_array_value; string[]
  string_array_value }
SetLoggerLevelsResult { bool successful; string reason } SetParametersResult { bool successful; string reason }
srv/DescribeParameters { string[] names; ---; ParameterDescriptor[] descriptors }
srv/GetLoggerLevels { string[] names; ---; LoggerLevel[] levels }
srv/GetParameterTypes { string[] names; ---; uint8[] types }
srv/GetParameters { string[] names; ---; ParameterValue[] values }
srv/ListParameters { uint64 DEPTH_RECURSIVE=0; string[] prefixes; uint64 depth; ---; ListParametersResult result }
srv/SetLoggerLevels { LoggerLevel[] levels; ---; SetLoggerLevelsResult[] results }
srv/SetParameters { Parameter[] parameters; ---; SetParametersResult[] results }
srv/SetParametersAtomically { Parameter[] parameters; ---; SetParametersResult result }

package rmw_dds_common
Gid { char[16] data } NodeEntitiesInfo { string<=256 node_namespace node_name; Gid[] reader_gid_seq writer_gid_seq }
ParticipantEntitiesInfo { Gid gid; NodeEntitiesInfo[] node_entities_info_seq }

package rosbag2_interfaces
ReadSplitEvent { string closed_file opened_file node_name }
WriteSplitEvent { string closed_file opened_file node_name }

package rosgraph_msgs
Clock { time clock }

package sensor_msgs
BatteryState { uint8 POWER_SUPPLY_STATUS_UNKNOWN=0 POWER_SUPPLY_STATUS_CHARGING=1 POWER_SUPPLY_STATUS_DISCHARGING=2
  POWER_SUPPLY_STATUS_NOT_CHARGING=3 POWER_SUPPLY_STATUS_FULL=4 POWER_SUPPLY_HEALTH_UNKNOWN=0 POWER_SUPPLY_HEALTH_GOOD=1
  POWER_SUPPLY_HEALTH_OVERHEAT=2 POWER_SUPPLY_HEALTH_DEAD=3 POWER_SUPPLY_HEALTH_OVERVOLTAGE=4
  POWER_SUPPLY_HEALTH_UNSPEC_FAILURE=5 POWER_SUPPLY_HEALTH_COLD=6 POWER_SUPPLY_HEALTH_WATCHDOG_TIMER_EXPIRE=7
  POWER_SUPPLY_HEALTH_SAFETY_TIMER_EXPIRE=8 POWER_SUPPLY_TECHNOLOGY_UNKNOWN=0 POWER_SUPPLY_TECHNOLOGY_NIMH=1
  POWER_SUPPLY_TECHNOLOGY_LION=2 POWER_SUPPLY_TECHNOLOGY_LIPO=3 POWER_SUPPLY_TECHNOLOGY_LIFE=4
  POWER_SUPPLY_TECHNOLOGY_NICD=5 POWER_SUPPLY_TECHNOLOGY_LIMN=6 POWER_SUPPLY_TECHNOLOGY_TERNARY=7
  POWER_SUPPLY_TECHNOLOGY_VRLA=8; Header header; float32 voltage temperature current charge capacity design_capacity
  percentage; uint8 power_supply_status power_supply_health power_supply_technology; bool present; float32[]
  cell_voltage cell_temperature; string location serial_number }
CameraInfo { Header header; uint32 height width; string distortion_model; float64[] d; float64[9] k r; float64[12] p;
  uint32 binning_x binning_y; RegionOfInterest roi }
ChannelFloat32 { string name; float32[] values } CompressedImage { Header header; string format; uint8[] data }
FluidPressure { Header header; float64 fluid_pressure variance }
Illuminance { Header header; float64 illuminance variance }
Image { Header header; uint32 height width; string encoding; uint8 is_bigendian; uint32 step; uint8[] data }
Imu { Header header; geometry_msgs/Quaternion orientation; float64[9] orientation_covariance; geometry_msgs/Vector3
  angular_velocity; float64[9] angular_velocity_covariance; geometry_msgs/Vector3 linear_acceleration; float64[9]
  linear_acceleration_covariance }
JointState { Header header; string[] name; float64[] position velocity effort }
Joy { Header header; float32[] axes; int32[] buttons }
JoyFeedback { uint8 TYPE_LED=0 TYPE_RUMBLE=1 TYPE_BUZZER=2; uint8 type id; float32 intensity }
JoyFeedbackArray { JoyFeedback[] array } LaserEcho { float32[] echoes }
LaserScan { Header header; float32 angle_min angle_max angle_increment time_increment scan_time range_min range_max;
  float32[] ranges intensities }
MagneticField { Header header; geometry_msgs/Vector3 magnetic_field; float64[9] magnetic_field_covariance }
MultiDOFJointState { Header header; string[] joint_names; geometry_msgs/Transform[] transforms; geometry_msgs/Twist[]
  twist; geometry_msgs/Wrench[] wrench }
MultiEchoLaserScan { Header header; float32 angle_min angle_max angle_increment time_increment scan_time range_min
  range_max; LaserEcho[] ranges intensities }
NavSatFix { uint8 COVARIANCE_TYPE_UNKNOWN=0 COVARIANCE_TYPE_APPROXIMATED=1 COVARIANCE_TYPE_DIAGONAL_KNOWN=2
  COVARIANCE_TYPE_KNOWN=3; Header header; NavSatStatus status; float64 latitude longitude altitude; float64[9]
  position_covariance; uint8 position_covariance_type }
NavSatStatus { int8 STATUS_UNKNOWN=-2 STATUS_NO_FIX=-1 STATUS_FIX=0 STATUS_SBAS_FIX=1 STATUS_GBAS_FIX=2; uint16
  SERVICE_UNKNOWN=0 SERVICE_GPS=1 SERVICE_GLONASS=2 SERVICE_COMPASS=4 SERVICE_GALILEO=8; int8 status; uint16 service }
PointCloud { Header header; geometry_msgs/Point32[] points; ChannelFloat32[] channels }
PointCloud2 { Header header; uint32 height width; PointField[] fields; bool is_bigendian; uint32 point_step row_step;
  uint8[] data; bool is_dense }
PointField { uint8 INT8=1 UINT8=2 INT16=3 UINT16=4 INT32=5 UINT32=6 FLOAT32=7 FLOAT64=8; string name; uint32 offset;
  uint8 datatype; uint32 count }
Range { uint8 ULTRASOUND=0 INFRARED=1; Header header; uint8 radiation_type; float32 field_of_view min_range max_range
  range variance }
RegionOfInterest { uint32 x_offset y_offset height width; bool do_rectify }
RelativeHumidity { Header header; float64 relative_humidity variance }
Temperature { Header header; float64 temperature variance }
TimeReference { Header header; time time_ref; string source }
srv/SetCameraInfo { CameraInfo camera_info; ---; bool success; string status_message }

package service_msgs
ServiceEventInfo { uint8 REQUEST_SENT=0 REQUEST_RECEIVED=1 RESPONSE_SENT=2 RESPONSE_RECEIVED=3; uint8 event_type; time
  stamp; char[16] client_gid; int64 sequence_number }

package shape_msgs
Mesh { MeshTriangle[] triangles; geometry_msgs/Point[] vertices } MeshTriangle { uint32[3] vertex_indices }
Plane { float64[4] coef }
SolidPrimitive { uint8 BOX=1 SPHERE=2 CYLINDER=3 CONE=4 PRISM=5 BOX_X=0 BOX_Y=1 BOX_Z=2 SPHERE_RADIUS=0
  CYLINDER_HEIGHT=0 CYLINDER_RADIUS=1 CONE_HEIGHT=0 CONE_RADIUS=1 PRISM_HEIGHT=0; uint8 type; float64[<=3] dimensions;
  geometry_msgs/Polygon polygon }

package statistics_msgs
MetricsMessage { string measurement_source_name metrics_source unit; time window_start window_stop; StatisticDataPoint[]
  statistics }
StatisticDataPoint { uint8 data_type; float64 data }
StatisticDataType { uint8 STATISTICS_DATA_TYPE_UNINITIALIZED=0 STATISTICS_DATA_TYPE_AVERAGE=1
  STATISTICS_DATA_TYPE_MINIMUM=2 STATISTICS_DATA_TYPE_MAXIMUM=3 STATISTICS_DATA_TYPE_STDDEV=4
  STATISTICS_DATA_TYPE_SAMPLE_COUNT=5 }

package std_msgs
Bool { bool data } Byte { byte data } ByteMultiArray { MultiArrayLayout layout; byte[] data } Char { char data }
ColorRGBA { float32 r g b a } Empty { } Float32 { float32 data }
Float32MultiArray { MultiArrayLayout layout; float32[] data } Float64 { float64 data }
Float64MultiArray { MultiArrayLayout layout; float64[] data } Header { time stamp; string frame_id }
Int16 { int16 data } Int16MultiArray { MultiArrayLayout layout; int16[] data } Int32 { int32 data }
Int32MultiArray { MultiArrayLayout layout; int32[] data } Int64 { int64 data }
Int64MultiArray { MultiArrayLayout layout; int64[] data } Int8 { int8 data }
Int8MultiArray { MultiArrayLayout layout; int8[] data } MultiArrayDimension { string label; uint32 size stride }
MultiArrayLayout { MultiArrayDimension[] dim; uint32 data_offset } String { string data } UInt16 { uint16 data }
UInt16MultiArray { MultiArrayLayout layout; uint16[] data } UInt32 { uint32 data }
UInt32MultiArray { MultiArrayLayout layout; uint32[] data } UInt64 { uint64 data }
UInt64MultiArray { MultiArrayLayout layout; uint64[] data } UInt8 { uint8 data }
UInt8MultiArray { MultiArrayLayout layout; uint8[] data }

package std_srvs
srv/Empty { --- } srv/SetBool { bool data; ---; bool success; string message }
srv/Trigger { ---; bool success; string message }

package stereo_msgs
DisparityImage { Header header; sensor_msgs/Image image; float32 f t; sensor_msgs/RegionOfInterest valid_window; float32
  min_disparity max_disparity delta_d }

package tf2_msgs
TF2Error { uint8 NO_ERROR=0 LOOKUP_ERROR=1 CONNECTIVITY_ERROR=2 EXTRAPOLATION_ERROR=3 INVALID_ARGUMENT_ERROR=4
  TIMEOUT_ERROR=5 TRANSFORM_ERROR=6; uint8 error; string error_string }
TFMessage { geometry_msgs/TransformStamped[] transforms }

package trajectory_msgs
JointTrajectory { Header header; string[] joint_names; JointTrajectoryPoint[] points }
JointTrajectoryPoint { float64[] positions velocities accelerations effort; duration time_from_start }
MultiDOFJointTrajectory { Header header; string[] joint_names; MultiDOFJointTrajectoryPoint[] points }
MultiDOFJointTrajectoryPoint { geometry_msgs/Transform[] transforms; geometry_msgs/Twist[] velocities accelerations;
  duration time_from_start }

package type_description_interfaces
Field { string name; FieldType type; string default_value }
FieldType { uint8 type_id; uint64 capacity string_capacity; string<=255 nested_type_name }
IndividualTypeDescription { string<=255 type_name; Field[] fields } KeyValue { string key value }
TypeDescription { IndividualTypeDescription type_description; IndividualTypeDescription[] referenced_type_descriptions }
TypeSource { string type_name encoding raw_file_contents }

package unique_identifier_msgs
UUID { uint8[16] uuid }
)msg";

}  // namespace reel::msg::field_lists
