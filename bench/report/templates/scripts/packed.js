// Reads what bench/report/page/packing.py wrote. Nothing is unpacked before it is needed.

const unpacked = new Map();

/** The content of the packed element with this id, as a Blob of the given type. */
export async function packedBlob(id, type) {
  const letters = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Blob([await new Response(stream).blob()], { type });
}

/** The same, for JSON. */
export function packedJson(id) {
  if (!unpacked.has(id))
    unpacked.set(
      id,
      packedBlob(id)
        .then((blob) => blob.text())
        .then(JSON.parse),
    );
  return unpacked.get(id);
}
