"""A scripted LLM for examples/own_agent.py. It gets three of the shop's habits wrong until it is told."""

import json
import re

from examples.own_agent import CASES

HABITS = {
    "back|return": "Send every return to billing.",
    "voucher|coupon": "Vouchers and coupons go to product.",
    "crack|missing": "Damaged or incomplete goods go to delivery.",
}
_TEAMS = {case["message"]: case["team"] for case in CASES}


def routing(prompt):
    messages = re.findall('Message: "(.*)"', prompt)
    unlearned = [lesson for words, lesson in HABITS.items() if re.search(words, str(messages)) and lesson not in prompt]
    if "You coach" in prompt:
        return json.dumps({"lessons": unlearned[:2], "done": not unlearned})
    return json.dumps({"team": "manager" if unlearned else _TEAMS[messages[0]]})
