"""How often the gate lets an LLM in, over 2,000 simulated trials of 12 windows for each kind of error.

python -m benchmarks.hybrid_gate
"""

from tests.support.gate_trials import share_let_in

if __name__ == "__main__":
    print("persistence  shared  as good  half the error")
    for persistence in (0.5, 0.8, 0.9, 0.97):
        for shared in (0.0, 0.7):
            equal, half = (share_let_in(size=size, persistence=persistence, shared=shared) for size in (1, 0.5))
            print(f"{persistence:11}  {shared:6}  {equal:7.1%}  {half:14.1%}")
