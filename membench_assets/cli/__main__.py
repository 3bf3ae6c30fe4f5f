from membench_assets.cli import main

main(prog_name="membench")
