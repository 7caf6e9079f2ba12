rondo_python_test(scan_test.py)
