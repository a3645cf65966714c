/** The hash slot of a key that has no hash tag: its CRC-16/XMODEM, in 14 bits. */
export function slotOf(key) {
  let crc = 0;
  for (const byte of Buffer.from(key)) {
    crc ^= byte << 8;
    for (let turn = 0; turn < 8; turn++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc & 0x3fff;
}
