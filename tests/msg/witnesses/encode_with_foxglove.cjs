// Encodes values as CDR with Foxglove's libraries, for cdr_witness_test.cpp, which describes the lines that go in and
// come out. Foxglove's writer of ROS 2 messages has only little-endian XCDR1, so its CdrWriter gives the other forms.

const fs = require("node:fs");

const { CdrWriter, EncapsulationKind: Kind } = require("@foxglove/cdr");
const { parse } = require("@foxglove/rosmsg");
const { MessageWriter } = require("@foxglove/rosmsg2-serialization");

const isTime = (field) => field.type === "time" || field.type === "duration";

class Encoder {
  constructor(definitions) {
    // Foxglove's writer would not take a type that has only constants.
    this.definitions = definitions.map((type) => ({ ...type, definitions: type.definitions.filter((field) => !field.isConstant) }));
  }

  fieldsOf(type) {
    return this.definitions.find((definition) => definition.name === type).definitions;
  }

  // JSON has 64-bit integers as text.
  revive(fields, value) {
    const one = (field, item) => {
      if (field.isComplex) return this.revive(this.fieldsOf(field.type), item);
      if (isTime(field)) return { ...item, nsec: item.nanosec };
      return field.type.endsWith("int64") ? BigInt(item) : item;
    };
    const member = (field, item) => (field.isArray ? item.map((each) => one(field, each)) : one(field, item));
    return Object.fromEntries(fields.map((field) => [field.name, member(field, value[field.name])]));
  }

  element(out, field, value) {
    if (field.isComplex) this.struct(out, this.fieldsOf(field.type), value);
    else if (isTime(field)) out.int32(value.sec).uint32(value.nanosec);
    else if (field.type === "bool") out.uint8(value ? 1 : 0);
    else out[field.type](value);
  }

  array(out, field, values) {
    const isDelimited = out.kind > Kind.PL_CDR_LE && (field.isComplex || isTime(field) || field.type === "string");
    const start = isDelimited ? out.dHeader(0).size : 0;
    if (field.arrayLength === undefined) out.sequenceLength(values.length);
    for (const value of values) this.element(out, field, value);
    if (isDelimited) new DataView(out.data.buffer).setUint32(start - 4, out.size - start, out.kind % 2 === 1);
  }

  struct(out, fields, value) {
    if (fields.length === 0) out.uint8(0);
    for (const field of fields) this[field.isArray ? "array" : "element"](out, field, value[field.name]);
    return out;
  }

  encode(given) {
    const fields = this.definitions[0].definitions;
    const value = this.revive(fields, given);
    const kinds = [Kind.CDR_BE, Kind.RTPS_CDR2_LE, Kind.RTPS_CDR2_BE, Kind.CDR2_LE, Kind.CDR2_BE];
    const others = kinds.map((kind) => this.struct(new CdrWriter({ kind }), fields, value).data);
    return [new MessageWriter(this.definitions).writeMessage(value), ...others].map((data) => Buffer.from(data).toString("hex"));
  }
}

for (const line of fs.readFileSync(process.argv[2], "utf8").trimEnd().split("\n")) {
  const { definition, values } = JSON.parse(line);
  const encoder = new Encoder(parse(definition, { ros2: true }));
  console.log(JSON.stringify({ encoded: values.map((value) => encoder.encode(value)) }));
}
