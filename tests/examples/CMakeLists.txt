reprotune_add_script_test(examples test_examples.py BACKENDS host cuda)
reprotune_add_script_test(snippets test_snippets.py)
