// Reads what packet.lua writes: a header, and then arrays, which `take` gives in turn.
export function readPacket(buffer) {
  let offset = 0;
  const take = (Type, count) => {
    const array = new Type(buffer, offset, count);
    offset += array.byteLength;
    return array;
  };
  const [length] = take(Uint32Array, 1);
  return { header: JSON.parse(new TextDecoder().decode(take(Uint8Array, length))), take };
}
