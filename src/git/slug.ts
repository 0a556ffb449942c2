const SLUG_BYTES = 96;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;

/** Turns a worker's name into a folder and branch name: its letters and digits, in any script, joined by dashes. */
export function slugOf(name: string): string {
  const plain = name
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize("NFKC")
    .toLowerCase()
    .normalize("NFC");
  const characters = [...(plain.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []).join("-")];
  while (Buffer.byteLength(characters.join("")) > SLUG_BYTES || characters.at(-1) === "-") characters.pop();
  const slug = characters.join("") || "worker";
  return WINDOWS_DEVICE.test(slug) ? `${slug}-worker` : slug;
}

/** The name's slug, or else the first of `slug-2`, `slug-3` and so on that is free. */
export function freeSlug(name: string, isTaken: (slug: string) => boolean): string {
  const slug = slugOf(name);
  for (let number = 1; ; number++) {
    const candidate = number === 1 ? slug : `${slug}-${number}`;
    if (!isTaken(candidate)) return candidate;
  }
}
