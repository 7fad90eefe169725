"""TensorFlow's messages under their own field names, as far as we read or edit them, or a text graph needs them."""

from collections.abc import Iterable

from ...core.tensor import PartialShape
from ...wire.protobuf import Message, Schema

# By code. A quantised type is shown as the integers that hold it.
_DATA_TYPES = (
    "INVALID:, FLOAT:float32, DOUBLE:float64, INT32:int32, UINT8:uint8, INT16:int16, INT8:int8, STRING:string, "
    "COMPLEX64:complex64, INT64:int64, BOOL:bool, QINT8:int8, QUINT8:uint8, QINT32:int32, BFLOAT16:bfloat16, "
    "QINT16:int16, QUINT16:uint16, UINT16:uint16, COMPLEX128:complex128, HALF:float16, RESOURCE:resource, "
    "VARIANT:variant, UINT32:uint32, UINT64:uint64, FLOAT8_E5M2:float8_e5m2, FLOAT8_E4M3FN:float8_e4m3fn, "
    "FLOAT8_E4M3FNUZ:float8_e4m3fnuz, FLOAT8_E4M3B11FNUZ:float8_e4m3b11fnuz, FLOAT8_E5M2FNUZ:float8_e5m2fnuz, "
    "INT4:int4, UINT4:uint4, INT2:int2, UINT2:uint2, FLOAT4_E2M1FN:float4_e2m1fn"
)
_TYPES = [item.split(":") for item in _DATA_TYPES.split(", ")]
REFERENCE = 100  # added to a code, it gives the reference type
_CODES = {name: code for code, (label, name) in enumerate(_TYPES) if name and not label.startswith("Q")}
# Runs of names, by the code of the first.
_FULL_TYPES = {
    0: "UNSET VAR ANY PRODUCT NAMED",
    20: "FOR_EACH",
    100: "CALLABLE",
    200: "BOOL UINT8 UINT16 UINT32 UINT64 INT8 INT16 INT32 INT64 HALF FLOAT DOUBLE COMPLEX64 COMPLEX128 STRING "
    "BFLOAT16",
    1000: "TENSOR ARRAY OPTIONAL LITERAL ENCODED SHAPE_TENSOR",
    10102: "DATASET RAGGED ITERATOR",
    10202: "MUTEX_LOCK LEGACY_VARIANT",
}

_MESSAGES = {
    # Tensors
    "Dim": "1 size int64, 2 name string",
    "TensorShapeProto": "2 dim Dim*, 3 unknown_rank bool",
    "Extent": "1 start int64, 2 length int64",
    "TensorSliceProto": "1 extent Extent*",
    "TensorProto": (
        "1 dtype DataType, 2 tensor_shape TensorShapeProto, 3 version_number int32, 4 tensor_content bytes, "
        "5 float_val float*, 6 double_val double*, 7 int_val int32*, 8 string_val bytes*, 9 scomplex_val float*, "
        "10 int64_val int64*, 11 bool_val bool*, 12 dcomplex_val double*, 13 half_val int32*, 16 uint32_val uint32*, "
        "17 uint64_val uint64*, 18 float8_val bytes, 14 resource_handle_val ResourceHandleProto*, "
        "15 variant_val VariantTensorDataProto*"
    ),
    "DtypeAndShape": "1 dtype DataType, 2 shape TensorShapeProto",
    "ResourceHandleProto": (
        "1 device string, 2 container string, 3 name string, 4 hash_code uint64, 5 maybe_type_name string, "
        "6 dtypes_and_shapes DtypeAndShape*"
    ),
    "VariantTensorDataProto": "1 type_name string, 2 metadata bytes, 3 tensors TensorProto*",
    "FullTypeDef": "1 type_id FullTypeId, 2 args FullTypeDef*, 3 s string, 4 i int64",
    "VersionDef": "1 producer int32, 2 min_consumer int32, 3 bad_consumers int32*",
    # Checkpoints
    "BundleHeaderProto": "1 num_shards int32, 2 endianness int32, 3 version VersionDef",
    "SavedSliceMeta": "1 name string, 2 shape TensorShapeProto, 3 type DataType, 4 slice TensorSliceProto*",
    "SavedTensorSliceMeta": "1 tensor SavedSliceMeta*, 2 versions VersionDef",
    "SavedSlice": "1 name string, 2 slice TensorSliceProto, 3 data TensorProto",
    "SavedTensorSlices": "1 meta SavedTensorSliceMeta, 2 data SavedSlice",
    "CheckpointState": (
        "1 model_checkpoint_path string, 2 all_model_checkpoint_paths string*, "
        "3 all_model_checkpoint_timestamps double*, 4 last_preserved_timestamp double"
    ),
    # Graphs
    "ListValue": (
        "2 s bytes*, 3 i int64*, 4 f float*, 5 b bool*, 6 type DataType*, 7 shape TensorShapeProto*, "
        "8 tensor TensorProto*, 9 func NameAttrList*"
    ),
    "AttrValue": (
        "1 list ListValue, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 6 type DataType, 7 shape TensorShapeProto, "
        "8 tensor TensorProto, 9 placeholder string, 10 func NameAttrList"
    ),
    "NameAttrList": "1 name string, 2 attr string->AttrValue",
    "ExperimentalDebugInfo": "1 original_node_names string*, 2 original_func_names string*",
    "NodeDef": (
        "1 name string, 2 op string, 3 input string*, 4 device string, 5 attr string->AttrValue, "
        "6 experimental_debug_info ExperimentalDebugInfo, 7 experimental_type FullTypeDef"
    ),
    "ArgDef": (
        "1 name string, 2 description string, 3 type DataType, 4 type_attr string, 5 number_attr string, "
        "6 type_list_attr string, 7 handle_data DtypeAndShape*, 16 is_ref bool, "
        "17 experimental_full_type FullTypeDef"
    ),
    "AttrDef": (
        "1 name string, 2 type string, 3 default_value AttrValue, 4 description string, 5 has_minimum bool, "
        "6 minimum int64, 7 allowed_values AttrValue"
    ),
    "OpDef": (
        "1 name string, 2 input_arg ArgDef*, 3 output_arg ArgDef*, 4 attr AttrDef*, 5 summary string, "
        "6 description string, 16 is_aggregate bool, 17 is_stateful bool, 18 is_commutative bool, "
        "19 allows_uninitialized_input bool, 20 control_output string*, 8 deprecation OpDeprecation, "
        "21 is_distributed_communication bool"
    ),
    "OpDeprecation": "1 version int32, 2 explanation string",
    "ArgAttrs": "1 attr string->AttrValue",
    "FunctionDef": (
        "1 signature OpDef, 3 node_def NodeDef*, 4 ret string->string, 5 attr string->AttrValue, "
        "6 control_ret string->string, 7 arg_attr uint32->ArgAttrs, 8 resource_arg_unique_id uint32->uint32"
    ),
    "GradientDef": "1 function_name string, 2 gradient_func string",
    "FunctionDefLibrary": (
        "1 function FunctionDef*, 2 gradient GradientDef*, 3 registered_gradients RegisteredGradient*"
    ),
    "RegisteredGradient": "1 gradient_func string, 2 registered_op_type string",
    "FileLineCol": "1 file_index int32, 2 line int32, 3 col int32, 4 func string, 5 code string",
    "StackTrace": "1 file_line_cols FileLineCol*, 2 frame_id fixed64*",
    "GraphDebugInfo": (
        "1 files string*, 2 traces string->StackTrace, 4 frames_by_id fixed64->FileLineCol, "
        "5 name_to_trace_id string->fixed64, 6 traces_by_id fixed64->StackTrace"
    ),
    "GraphDef": (
        "1 node NodeDef*, 2 library FunctionDefLibrary, 3 version int32, 4 versions VersionDef, "
        "5 debug_info GraphDebugInfo"
    ),
    # Meta graphs
    "OpList": "1 op OpDef*",
    "MetaInfoDef": (
        "1 meta_graph_version string, 2 stripped_op_list OpList, 3 any_info Any, 4 tags string*, "
        "5 tensorflow_version string, 6 tensorflow_git_version string, 7 stripped_default_attrs bool, "
        "8 function_aliases string->string"
    ),
    "SaverDef": (
        "1 filename_tensor_name string, 2 save_tensor_name string, 3 restore_op_name string, 4 max_to_keep int32, "
        "5 sharded bool, 6 keep_checkpoint_every_n_hours float, 7 version CheckpointFormatVersion"
    ),
    "NodeList": "1 value string*",
    "BytesList": "1 value bytes*",
    "Int64List": "1 value int64*",
    "FloatList": "1 value float*",
    "Any": "1 type_url string, 2 value bytes",
    "AnyList": "1 value Any*",
    "CollectionDef": (
        "1 node_list NodeList, 2 bytes_list BytesList, 3 int64_list Int64List, 4 float_list FloatList, "
        "5 any_list AnyList"
    ),
    "CooSparse": "1 values_tensor_name string, 2 indices_tensor_name string, 3 dense_shape_tensor_name string",
    "TensorInfo": "1 name string, 2 dtype DataType, 3 tensor_shape TensorShapeProto, 4 coo_sparse CooSparse",
    "SignatureDef": (
        "1 inputs string->TensorInfo, 2 outputs string->TensorInfo, 3 method_name string, "
        "4 defaults string->TensorProto"
    ),
    "AssetFileDef": "1 tensor_info TensorInfo, 2 filename string",
    "MetaGraphDef": (
        "1 meta_info_def MetaInfoDef, 2 graph_def GraphDef, 3 saver_def SaverDef, "
        "4 collection_def string->CollectionDef, 5 signature_def string->SignatureDef, "
        "6 asset_file_def AssetFileDef*, 7 object_graph_def SavedObjectGraph"
    ),
    "SavedModel": "1 saved_model_schema_version int64, 2 meta_graphs MetaGraphDef*",
    # Entries of collections
    "SaveSliceInfoDef": "1 full_name string, 2 full_shape int64*, 3 var_offset int64*, 4 var_shape int64*",
    "VariableDef": (
        "1 variable_name string, 2 initializer_name string, 3 snapshot_name string, "
        "4 save_slice_info_def SaveSliceInfoDef, 5 is_resource bool, 6 initial_value_name string, 7 trainable bool"
    ),
    "ValuesDef": "1 values string*, 2 external_values string->string",
    "ControlFlowContextDef": "1 cond_ctxt CondContextDef, 2 while_ctxt WhileContextDef",
    "CondContextDef": (
        "1 context_name string, 2 pred_name string, 3 pivot_name string, 4 branch int32, 5 values_def ValuesDef, "
        "6 nested_contexts ControlFlowContextDef*"
    ),
    "WhileContextDef": (
        "1 context_name string, 5 pivot_name string, 6 pivot_for_pred_name string, 7 pivot_for_body_name string, "
        "8 loop_exit_names string*, 9 values_def ValuesDef, 10 loop_enter_names string*, "
        "11 maximum_iterations_name string, 12 nested_contexts ControlFlowContextDef*"
    ),
    "QueueRunnerDef": "1 queue_name string, 2 enqueue_op_name string*, 3 close_op_name string, 4 cancel_op_name string",
    # Object graphs
    "ObjectReference": "1 node_id int32, 2 local_name string",
    "SerializedTensor": "1 name string, 2 full_name string, 3 checkpoint_key string",
    "SlotVariableReference": "1 original_variable_node_id int32, 2 slot_name string, 3 slot_variable_node_id int32",
    "TrackableObject": (
        "1 children ObjectReference*, 2 attributes SerializedTensor*, 3 slot_variables SlotVariableReference*"
    ),
    "TrackableObjectGraph": "1 nodes TrackableObject*",
    "SavedVariable": "1 dtype DataType, 2 shape TensorShapeProto, 3 trainable bool, 6 name string, 7 device string",
    "SavedUserObject": "1 identifier string, 2 version VersionDef",
    "SavedFunction": "1 concrete_functions string*",
    "SavedBareConcreteFunction": "1 concrete_function_name string",
    "SavedObject": (
        "1 children ObjectReference*, 3 slot_variables SlotVariableReference*, 4 user_object SavedUserObject, "
        "6 function SavedFunction, 7 variable SavedVariable, 8 bare_concrete_function SavedBareConcreteFunction, "
        "13 registered_name string, 15 dependencies ObjectReference*, 16 registered_saver string"
    ),
    "SavedConcreteFunction": "2 bound_inputs int32*",
    "SavedObjectGraph": "1 nodes SavedObject*, 2 concrete_functions string->SavedConcreteFunction",
}
_ENUMS = {
    "DataType": {
        **{f"DT_{label}": code for code, (label, _) in enumerate(_TYPES)},
        **{f"DT_{label}_REF": code + REFERENCE for code, (label, _) in enumerate(_TYPES) if code},
    },
    "CheckpointFormatVersion": {"LEGACY": 0, "V1": 1, "V2": 2},
    "FullTypeId": {
        f"TFT_{name}": first + step for first, names in _FULL_TYPES.items() for step, name in enumerate(names.split())
    },
}

PROTO = Schema("tensorflow", _MESSAGES, _ENUMS)


def dtype_name(code: int) -> str | None:
    code %= REFERENCE
    return _TYPES[code][1] if 0 < code < len(_TYPES) else None


def dtype_code(name: str) -> int | None:
    return _CODES.get(name)


def read_shape(shape: Message) -> PartialShape | None:
    return None if shape.unknown_rank else tuple(dim.size if dim.size >= 0 else None for dim in shape.dim)


def shape_message(shape: Iterable[int]) -> Message:
    return PROTO["TensorShapeProto"](dim=[{"size": size} for size in shape])
