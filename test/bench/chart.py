"""A bar chart of the cases that several clients ran, each scaled to its fastest candidate."""

from html import escape
from typing import Sequence

from cases import LIBRARY, LIMIT, WRK, Case, format_statistic

LINE_HEIGHT, LABEL_WIDTH, MAX_BAR_WIDTH, CHART_WIDTH = 17, 170, 470, 720


def draw_chart(cases: Sequence[Case]) -> str:
    parts, y = [], 0
    for case in cases:
        wrk_names = [name for name in case.candidates if name.startswith(WRK)]
        slower = set(wrk_names) - {case.resolve_candidate(LIMIT)} if wrk_names else set()
        rates = {
            name: case.get_median(name, "rate") for name in case.candidates if name not in slower
        }
        y += LINE_HEIGHT + 8
        parts.append(f'<text x="8" y="{y}" font-weight="bold">{escape(case.name)}</text>')
        for name, rate in rates.items():
            y += LINE_HEIGHT
            width = round(MAX_BAR_WIDTH * rate / max(rates.values()))
            is_library = name in (LIBRARY, "hbrest") or name.isupper()
            parts.append(
                f'<text x="{LABEL_WIDTH - 6}" y="{y}" text-anchor="end">{escape(name)}</text>'
                f'<rect x="{LABEL_WIDTH}" y="{y - 11}" width="{width}" height="13" '
                f'fill="{"#1f6fb5" if is_library else "#a9b1b8"}"/>'
                f'<text x="{LABEL_WIDTH + width + 6}" y="{y}">{format_statistic(rate)}</text>'
            )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{CHART_WIDTH}" height="{y + LINE_HEIGHT}" '
            'font-family="sans-serif" font-size="12"><title>Keys a second</title>',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
