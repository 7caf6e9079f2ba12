rondo_python_test(manual_test.py)
rondo_python_test(new_test.py)
rondo_python_test(install_test.py)
rondo_python_test(subproject_test.py)
