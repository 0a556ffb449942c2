// Draws what a terminal shows after some output, as an SVG picture.
import xterm, { type IBufferCell, type IBufferLine } from "@xterm/headless";

const CELL = { width: 8.4, height: 19 };
const PADDING = 14;
const BACKGROUND = "#161b22";
const FOREGROUND = "#d5dbe3";
const PALETTE = ["#484f58", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", FOREGROUND];
const FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

interface Run {
  readonly column: number;
  readonly look: string;
  text: string;
}

export async function svgOfOutput(
  output: string,
  size: { cols: number; rows: number },
  title: string,
): Promise<string> {
  const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  const texts = Array.from({ length: size.rows }, (_, row) =>
    runsOf(terminal.buffer.active.getLine(row)).map((run) => drawRun(run, row)),
  );
  const [width, height] = [Math.ceil(size.cols * CELL.width) + 2 * PADDING, size.rows * CELL.height + 2 * PADDING];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" font-family="${FONTS}" font-size="14" fill="${FOREGROUND}">`,
    `<title>${escaped(title)}</title>`,
    `<rect width="${width}" height="${height}" rx="8" fill="${BACKGROUND}"/>`,
    ...texts.flat(),
    "</svg>\n",
  ].join("\n");
}

/** Each word, and each character outside ASCII, is placed by itself, so that the grid holds in any font. */
function runsOf(line: IBufferLine | undefined): Run[] {
  const runs: Run[] = [];
  for (let column = 0; column < (line?.length ?? 0); column++) {
    const cell = line?.getCell(column);
    const text = cell?.getChars().trim();
    if (!cell || !text) continue;
    const [last, look] = [runs.at(-1), lookOf(cell)];
    const joins = last?.look === look && last.column + last.text.length === column;
    if (joins && /^([!-~]+|─+)$/.test(last.text + text)) last.text += text;
    else runs.push({ column, look, text });
  }
  return runs;
}

function lookOf(cell: IBufferCell): string {
  const colour = cell.isFgPalette() ? ` fill="${PALETTE[cell.getFgColor() % 8]}"` : "";
  return colour + (cell.isBold() ? ' font-weight="bold"' : "") + (cell.isDim() ? ' opacity=".55"' : "");
}

function drawRun({ column, look, text }: Run, row: number): string {
  const [x, y] = [(PADDING + column * CELL.width).toFixed(1), PADDING + row * CELL.height + 14];
  const length = (text.length * CELL.width).toFixed(1);
  if (text.startsWith("─")) return `<rect x="${x}" y="${y - 5}" width="${length}" height="1"${look}/>`;
  return `<text x="${x}" y="${y}"${text.length > 2 ? ` textLength="${length}"` : ""}${look}>${escaped(text)}</text>`;
}

function escaped(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
