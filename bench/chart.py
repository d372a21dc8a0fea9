"""Draws ratios as bars, in SVG."""

from html import escape

LABEL_WIDTH, UNIT_WIDTH, LINE_HEIGHT = 150, 360, 18
AHEAD, BEHIND = "#2a7ab0", "#d1642e"


def text(x: float, line: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{line * LINE_HEIGHT + 13}" {style}>{escape(words)}</text>'


def bar_chart(title: str, groups: dict[str, dict[str, float]]) -> str:
    parts, line = [text(8, 0, title)], 0
    for heading, ratios in groups.items():
        line += 2
        parts.append(text(8, line, heading, 'font-weight="bold"'))
        for name, ratio in ratios.items():
            line += 1
            parts += [
                text(LABEL_WIDTH - 8, line, name, 'text-anchor="end"'),
                f'<rect x="{LABEL_WIDTH}" y="{line * LINE_HEIGHT + 2}" width="{ratio * UNIT_WIDTH:.0f}" '
                f'height="{LINE_HEIGHT - 4}" fill="{BEHIND if round(ratio, 2) > 1 else AHEAD}"/>',
                text(LABEL_WIDTH + 4, line, f"{ratio:.2f}", 'fill="white"'),
            ]
    longest = max([1.0, *(ratio for ratios in groups.values() for ratio in ratios.values())])
    width, height = round(LABEL_WIDTH + longest * UNIT_WIDTH + 40), (line + 2) * LINE_HEIGHT
    even = LABEL_WIDTH + UNIT_WIDTH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="12">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *parts,
            f'<path d="M{even} {3 * LINE_HEIGHT}V{height - LINE_HEIGHT}" '
            'stroke="black" stroke-dasharray="3"/>',
            text(even, 2, "best peer", 'text-anchor="middle"'),
            "</svg>\n",
        ]
    )
